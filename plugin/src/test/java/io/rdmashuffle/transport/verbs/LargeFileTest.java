package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.await;
import static io.rdmashuffle.transport.verbs.Fixtures.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException.Reason;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@RequiresRdma
class LargeFileTest {
  private static final int HALF = 64 << 10;

  /** Soft-RoCE pins what it registers, so each region covers only the bytes near an edge. */
  @ParameterizedTest
  @ValueSource(longs = {1L << 31, 1L << 32})
  void readsAcrossAnOffsetThatOverflowsAnInt(long edge) throws Exception {
    Path directory = Path.of(System.getenv().getOrDefault("TMPDIR", "/tmp"));
    Path file = Files.createTempFile(directory, "sparse", ".data");
    try (Pair pair = new Pair();
        FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      channel.write(Fixtures.pattern(edge - HALF, 2 * HALF), edge - HALF);
      // No region starts on a page. The middle one spans the edge.
      long[] cuts = {edge - HALF + 8, edge - 5001, edge + 3003, edge + HALF};
      Region target = pair.reader.allocate(2 * HALF - 8, Access.LOCAL);
      ReadChain chain = new ReadChain();
      RemoteRegion last = null;
      for (int i = 0; i + 1 < cuts.length; i++) {
        int length = (int) (cuts[i + 1] - cuts[i]);
        last = pair.owner.registerFile(file, cuts[i], length).remote();
        chain.add(last, 0, target, (int) (cuts[i] - cuts[0]), length);
      }
      Connection connection = pair.connect();
      await(connection.read(chain, WAIT));
      assertPattern(target.buffer(), cuts[0]);

      // The byte before a region is in its first page, and still out of reach.
      RemoteRegion wider = new RemoteRegion(last.address() - 1, 2, last.rkey(0));
      assertThat(failureOf(connection.read(wider, 0, target, 0, 2, WAIT)).reason())
          .isEqualTo(Reason.REMOTE_ACCESS);
    } finally {
      Files.delete(file);
    }
  }
}
