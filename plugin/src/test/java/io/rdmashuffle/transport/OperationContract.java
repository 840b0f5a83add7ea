package io.rdmashuffle.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.example.Server;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The part of {@link TransportContract} about READ, WRITE, messages and regions. */
public abstract class OperationContract extends TransportFixture {
  @Test
  void readsExactlyTheRangeAskedFor() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(MIB + 100);
    Region memory = pair.source(content);
    Region file = pair.server().endpoint().registerFile(fileOf(content), 0, content.length);
    for (Region source : List.of(memory, file)) {
      for (int length : new int[] {1, 100, 4097, 70_000, MIB + 93}) {
        Region target = pair.target(length + 20);
        Completion done =
            await(pair.outgoing().read(source.remote(), 7, target, 9, length, PATIENCE));

        byte[] expected = new byte[length + 20];
        System.arraycopy(content, 7, expected, 9, length);
        assertThat(bytesOf(target)).isEqualTo(expected);
        assertThat(done).isEqualTo(new Completion(pair.outgoing(), length));
      }
    }
  }

  @Test
  void readsPartOfAFileThatWasDeleted() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(200_000);
    Path file = fileOf(content);
    Region source = pair.server().endpoint().registerFile(file, 5001, 150_000);
    Files.delete(file);
    Region target = pair.target(150_000);

    await(pair.outgoing().read(source.remote(), 0, target, 0, 150_000, PATIENCE));

    assertThat(bytesOf(target)).isEqualTo(Arrays.copyOfRange(content, 5001, 155_001));
  }

  @Test
  void registeringLeavesAFilesTimeAlone() throws Exception {
    Path file = fileOf(randomBytes(200_000));
    FileTime written = FileTime.from(Instant.ofEpochSecond(1_000_000_000, 123_456_789));
    Files.setLastModifiedTime(file, written);

    pair().server().endpoint().registerFile(file, 0, 200_000).close();

    assertThat(Files.getLastModifiedTime(file)).isEqualTo(written);
  }

  @Test
  void readsBetweenTheCallersOwnBuffers() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(5000);
    ByteBuffer theirs = ByteBuffer.allocateDirect(5000).put(content).position(1000);
    ByteBuffer ours = ByteBuffer.allocateDirect(4003).position(3);
    Region source =
        pair.server().endpoint().register(theirs.asReadOnlyBuffer(), Access.REMOTE_READ);
    try (Region target = pair.client().register(ours, Access.LOCAL)) {
      await(pair.outgoing().read(source.remote(), 0, target, 0, 4000, PATIENCE));
    }
    assertThat(ours).isEqualTo(theirs);
  }

  @Test
  void aLongChainScattersRangesOfManyRegions() throws Exception {
    Pair pair = pair();
    List<byte[]> contents = new ArrayList<>();
    List<RemoteRegion> sources = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      byte[] content = randomBytes(100_000 + i);
      Region source =
          i % 2 == 0
              ? pair.source(content)
              : pair.server().endpoint().registerFile(fileOf(content), 0, content.length);
      contents.add(content);
      sources.add(source.remote());
    }
    Region[] targets = {pair.target(4 * MIB), pair.target(4 * MIB)};
    ByteBuffer[] expected = {ByteBuffer.allocate(4 * MIB), ByteBuffer.allocate(4 * MIB)};
    Random random = new Random(1);
    ReadChain chain = new ReadChain();
    for (int i = 0; i < 5000; i++) {
      int from = random.nextInt(sources.size());
      int to = i / 700 % 2;
      int length = 1 + random.nextInt(i % 100 == 0 ? 90_000 : 200);
      int offset = random.nextInt(10_000);
      int position = expected[to].position() + (random.nextInt(50) == 0 ? 3 : 0);
      chain.add(sources.get(from), offset, targets[to], position, length);
      expected[to].position(position).put(contents.get(from), offset, length);
    }

    assertThat(await(pair.outgoing().read(chain, PATIENCE)).bytes()).isEqualTo(chain.bytes());

    assertThat(bytesOf(targets[0])).isEqualTo(expected[0].array());
    assertThat(bytesOf(targets[1])).isEqualTo(expected[1].array());
  }

  @Test
  void writesExactlyTheRangeAskedFor() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(MIB);
    Region source = filled(pair.client(), content, Access.LOCAL);
    for (int length : new int[] {1, 5000, MIB - 3}) {
      Region target = pair.server().endpoint().allocate(length + 20, Access.REMOTE_READ_WRITE);
      Completion done =
          await(pair.outgoing().write(source, 3, target.remote(), 11, length, PATIENCE));

      byte[] expected = new byte[length + 20];
      System.arraycopy(content, 3, expected, 11, length);
      assertThat(bytesOf(target)).isEqualTo(expected);
      assertThat(done).isEqualTo(new Completion(pair.outgoing(), length));
    }
  }

  @Test
  void aReadSeesTheWriteBeforeIt() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(9 * MIB);
    Region source = filled(pair.client(), content, Access.LOCAL);
    Region target = pair.target(content.length);
    RemoteRegion remote =
        pair.server().endpoint().allocate(content.length, Access.REMOTE_READ_WRITE).remote();

    pair.outgoing().write(source, 0, remote, 0, content.length, PATIENCE);
    await(pair.outgoing().read(remote, 0, target, 0, content.length, PATIENCE));

    assertThat(bytesOf(target)).isEqualTo(content);
  }

  @Test
  void messagesArriveWholeAndInOrderBothWays() throws Exception {
    Pair pair = pair();
    int[] lengths = {0, 1, 100, Connection.MAX_MESSAGE_BYTES};
    List<CompletableFuture<Completion>> sent = new ArrayList<>();
    for (int i = 0; i < 400; i++) {
      ByteBuffer message = ByteBuffer.wrap(randomBytes(lengths[i % 4] + 2)).position(2);
      sent.add(pair.outgoing().send(message, PATIENCE));
      sent.add(pair.accepted().send(message, PATIENCE));
      assertThat(message.position()).isEqualTo(2);
      Arrays.fill(message.array(), (byte) 0);
    }
    for (int i = 0; i < 400; i++) {
      int length = lengths[i % 4];
      byte[] expected = Arrays.copyOfRange(randomBytes(length + 2), 2, length + 2);
      assertThat(await(sent.get(2 * i))).isEqualTo(new Completion(pair.outgoing(), length));
      assertThat(await(sent.get(2 * i + 1))).isEqualTo(new Completion(pair.accepted(), length));
      assertThat(pair.server().events().nextMessage()).isEqualTo(expected);
      assertThat(pair.clientEvents().nextMessage()).isEqualTo(expected);
    }
  }

  @Test
  void operationsCompleteInTheOrderSubmitted() throws Exception {
    Pair pair = pair();
    RemoteRegion remote = pair.server().endpoint().allocate(MIB, Access.REMOTE_READ_WRITE).remote();
    Region local = pair.target(MIB);
    Connection connection = pair.outgoing();
    List<CompletableFuture<Completion>> operations = new ArrayList<>();
    List<CompletableFuture<Boolean>> inOrder = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      int length = i % 50 == 0 ? MIB : 10;
      operations.add(
          switch (i % 3) {
            case 0 -> connection.read(remote, 0, local, 0, length, PATIENCE);
            case 1 -> connection.write(local, 0, remote, 0, length, PATIENCE);
            default -> connection.send(ByteBuffer.allocate(1), PATIENCE);
          });
      CompletableFuture<Completion> previous = operations.get(Math.max(0, i - 1));
      inOrder.add(operations.get(i).thenApply(done -> previous.isDone()));
    }
    for (CompletableFuture<Boolean> each : inOrder) {
      assertThat(await(each)).isTrue();
    }
  }

  /** What a peer can get wrong about a region of 4,096 bytes. */
  enum Trespass {
    PAST_THE_END,
    BEFORE_THE_START,
    FAR_AWAY,
    KEY_OF_ANOTHER_REGION,
    STALE_KEY,
    LOCAL_REGION
  }

  @ParameterizedTest
  @EnumSource
  void aRefusedReadBreaksItsConnectionAndFlushesTheRest(Trespass trespass) throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(4096);
    RemoteRegion good = pair.source(content).remote();
    RemoteRegion bad = forge(trespass, pair, good);
    Region before = pair.target(4096);
    Region after = pair.target(4096);
    Connection connection = pair.outgoing();

    CompletableFuture<Completion> first = connection.read(good, 0, before, 0, 4096, PATIENCE);
    CompletableFuture<Completion> refused = connection.read(bad, 0, after, 0, 4096, PATIENCE);
    CompletableFuture<Completion> behind = connection.read(good, 0, after, 0, 4096, PATIENCE);

    await(first);
    assertThat(bytesOf(before)).isEqualTo(content);
    assertFailsOn(connection, refused, Reason.REMOTE_ACCESS);
    assertFailsOn(connection, behind, Reason.FLUSHED);
    assertFailsOn(connection, connection.send(ByteBuffer.allocate(1), PATIENCE), Reason.FLUSHED);
    assertThat(connection.isOpen()).isFalse();
    assertThat(pair.clientEvents().nextClosed().reason()).isEqualTo(Reason.REMOTE_ACCESS);
    assertThat(pair.server().events().nextClosed().connection()).isSameAs(pair.accepted());
    assertReads(
        pair.server().endpoint(), pair.client(), connect(pair.client(), pair.server().address()));
  }

  private static RemoteRegion forge(Trespass trespass, Pair pair, RemoteRegion good)
      throws IOException {
    Region other = pair.source(new byte[4096]);
    RemoteRegion remote = other.remote();
    return switch (trespass) {
      case PAST_THE_END -> new RemoteRegion(good.address() + 1, 4096, good.rkey(0));
      case BEFORE_THE_START -> new RemoteRegion(good.address() - 1, 4096, good.rkey(0));
      case FAR_AWAY -> new RemoteRegion(good.address() + (1L << 32), 4096, good.rkey(0));
      case KEY_OF_ANOTHER_REGION -> new RemoteRegion(good.address(), 4096, remote.rkey(0));
      case STALE_KEY -> {
        other.close();
        pair.source(new byte[4096]);
        yield remote;
      }
      case LOCAL_REGION -> {
        Region local = pair.server().endpoint().allocate(4096, Access.LOCAL);
        yield new RemoteRegion(local.iova(), 4096, remote.rkey(0) + 1);
      }
    };
  }

  @Test
  void aWriteToAReadOnlyRegionOrPastTheEndIsRefused() throws Exception {
    Server server = server();
    Endpoint client = open(options());
    byte[] content = randomBytes(4096);
    Path path = fileOf(content);
    Region memory = filled(server.endpoint(), content, Access.REMOTE_READ);
    Region writable = filled(server.endpoint(), content, Access.REMOTE_READ_WRITE);
    RemoteRegion file = server.endpoint().registerFile(path, 0, 4096).remote();
    RemoteRegion shifted = new RemoteRegion(writable.iova() + 4000, 100, writable.remote().rkey(0));
    Region source = client.allocate(100, Access.LOCAL);

    for (RemoteRegion target : List.of(memory.remote(), file, shifted)) {
      Connection connection = connect(client, server.address());
      assertFailsOn(
          connection, connection.write(source, 0, target, 0, 100, PATIENCE), Reason.REMOTE_ACCESS);
    }

    assertThat(bytesOf(memory)).isEqualTo(content);
    assertThat(bytesOf(writable)).isEqualTo(content);
    assertThat(path).hasBinaryContent(content);
  }

  @Test
  void aReadNeverSeesWhatIsWrittenAfterItsRegionClosed() throws Exception {
    Server server = server();
    Endpoint client = open(options());
    byte[] content = randomBytes(MIB);
    ByteBuffer window = ByteBuffer.allocateDirect(MIB);
    Region target = client.allocate(MIB, Access.LOCAL);
    for (int round = 0; round < 5; round++) {
      Region source = server.endpoint().register(window.put(0, content), Access.REMOTE_READ);
      RemoteRegion remote = source.remote();
      Connection connection = connect(client, server.address());
      CountDownLatch reading = new CountDownLatch(2);
      CompletableFuture<Completion> loop =
          readUntilFailure(connection, remote, target, content, reading);
      assertThat(reading.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();

      source.close();
      window.put(0, new byte[MIB]);

      assertFailsOn(connection, loop, reasonsForAnInterruptedRead());
      Connection next = connect(client, server.address());
      assertFailsOn(next, next.read(remote, 0, target, 0, MIB, PATIENCE), Reason.REMOTE_ACCESS);
    }
  }

  /** How a READ may fail if its region closes while the owner is answering it. */
  protected Reason[] reasonsForAnInterruptedRead() {
    return new Reason[] {Reason.REMOTE_ACCESS};
  }

  private static CompletableFuture<Completion> readUntilFailure(
      Connection connection, RemoteRegion from, Region to, byte[] content, CountDownLatch reads) {
    return connection
        .read(from, 0, to, 0, content.length, PATIENCE)
        .thenComposeAsync(
            done -> {
              assertThat(to.buffer().mismatch(ByteBuffer.wrap(content))).isEqualTo(-1);
              CompletableFuture<Completion> next =
                  readUntilFailure(connection, from, to, content, reads);
              reads.countDown();
              return next;
            });
  }

  @Test
  void aTargetThatIsClosedInFlightLastsUntilItsReadEnds() throws Exception {
    Pair pair = pair();
    byte[] content = randomBytes(4 * MIB);
    RemoteRegion source = pair.source(content).remote();
    Region doomed = pair.target(4 * MIB);
    Region kept = pair.target(4 * MIB);
    ReadChain chain =
        new ReadChain().add(source, 0, doomed, 0, 4 * MIB).add(source, 0, kept, 0, 4 * MIB);

    CompletableFuture<Completion> read = pair.outgoing().read(chain, PATIENCE);
    doomed.close();

    await(read);
    assertThat(bytesOf(kept)).isEqualTo(content);
    assertThatIllegalStateException().isThrownBy(() -> pair.outgoing().read(chain, PATIENCE));
  }

  @Test
  void aMissedDeadlineBreaksTheConnection() throws Exception {
    Pair pair = pair();
    ReadChain chain = endless(pair.source(new byte[MIB]), pair.target(MIB));
    CompletableFuture<Completion> late = pair.outgoing().read(chain, Duration.ofMillis(200));
    CompletableFuture<Completion> behind = pair.outgoing().send(ByteBuffer.allocate(1), PATIENCE);

    assertFailsOn(pair.outgoing(), late, Reason.TIMEOUT);
    assertFailsOn(pair.outgoing(), behind, Reason.FLUSHED);
    assertThat(pair.clientEvents().nextClosed().reason()).isEqualTo(Reason.TIMEOUT);
  }

  @Test
  void aDeadlineAlsoHoldsWhileItsOperationWaits() throws Exception {
    Pair pair = pair();
    CompletableFuture<Completion> ahead = pair.readEndlessly(PATIENCE);
    CompletableFuture<Completion> late =
        pair.outgoing().send(ByteBuffer.allocate(1), Duration.ofMillis(200));

    assertFailsOn(pair.outgoing(), late, Reason.TIMEOUT);
    assertFailsOn(pair.outgoing(), ahead, Reason.FLUSHED);
  }

  @Test
  void oneOperationTooManyFailsAlone() throws Exception {
    Pair pair = pair();
    CompletableFuture<Completion> last = pair.readEndlessly(PATIENCE);
    for (int i = 1; i < Connection.MAX_WAITING_OPERATIONS; i++) {
      last = pair.outgoing().send(ByteBuffer.allocate(1), PATIENCE);
    }

    assertFailsOn(
        pair.outgoing(), pair.outgoing().send(ByteBuffer.allocate(1), PATIENCE), Reason.BUSY);

    assertThat(last).isNotDone();
    assertThat(pair.outgoing().isOpen()).isTrue();
  }

  @Test
  void badCallsThrowAndHarmNothing() throws Exception {
    Pair pair = pair();
    Connection connection = pair.outgoing();
    Region source = pair.source(new byte[100]);
    RemoteRegion remote = source.remote();
    Region target = pair.target(100);
    Region foreign = pair.server().endpoint().allocate(100, Access.LOCAL);
    ByteBuffer oversized = ByteBuffer.allocate(Connection.MAX_MESSAGE_BYTES + 1);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.send(oversized, PATIENCE))
        .withMessageContaining("at most 2040 bytes");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.read(new ReadChain(), PATIENCE));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.read(remote, 0, target, 0, 0, PATIENCE));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.read(remote, 0, target, 0, 1, Duration.ZERO));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.read(remote, 0, foreign, 0, 1, PATIENCE))
        .withMessageContaining("another endpoint");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> connection.read(remote, 0, source, 0, 1, PATIENCE))
        .withMessageContaining("Access.LOCAL");
    assertThatExceptionOfType(IndexOutOfBoundsException.class)
        .isThrownBy(() -> connection.read(remote, 1, target, 0, 100, PATIENCE));
    assertThatExceptionOfType(IndexOutOfBoundsException.class)
        .isThrownBy(() -> connection.read(remote, 0, target, 1, 100, PATIENCE));
    assertThatIllegalStateException()
        .isThrownBy(() -> pair.accepted().read(remote, 0, foreign, 0, 1, PATIENCE))
        .withMessageContaining("the side that connected");
    assertThatIllegalStateException().isThrownBy(target::remote);

    assertReads(pair.server().endpoint(), pair.client(), connection);
  }

  @Test
  void badRegistrationsSayWhatIsWrong() throws Exception {
    Endpoint endpoint = open(options());
    Path file = fileOf(new byte[100]);

    assertThatIllegalArgumentException().isThrownBy(() -> endpoint.allocate(0, Access.LOCAL));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> endpoint.allocate(Region.MAX_BYTES + 1, Access.LOCAL))
        .withMessageContaining("several regions");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> endpoint.register(ByteBuffer.allocate(1), Access.LOCAL))
        .withMessageContaining("allocateDirect");
    assertThatIOException()
        .isThrownBy(() -> endpoint.registerFile(file, 1, 100))
        .withMessageContaining("has 100 bytes");
    assertThatIOException()
        .isThrownBy(() -> endpoint.registerFile(directory.resolve("missing"), 0, 1))
        .withMessageContaining("missing");
  }
}
