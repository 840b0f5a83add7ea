package io.rdmashuffle.transport.spi;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.Paging.Mode;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.spi.Transport.Listening;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Random;

/**
 * Decides by the bytes of real READs whether paging on demand works, since a device can claim it
 * and still return wrong bytes with success. Each link READs a scratch file from itself.
 */
public final class PagingSelfTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(20);
  private static final int PAGES = 64;

  private record Range(int offset, int length) {}

  private final Endpoint endpoint;
  private final List<Transport> transports;
  private final int page = Memory.pageBytes();
  private final byte[] content = new byte[PAGES * page];

  public PagingSelfTest(Endpoint endpoint, List<Transport> transports) {
    this.endpoint = endpoint;
    this.transports = transports;
    new Random(PAGES).nextBytes(content);
  }

  /** The verdict of the least capable link. */
  public Paging run(Path scratchDirectory) {
    List<Transport> devices = transports.stream().filter(t -> t.kind() == Kind.VERBS).toList();
    if (devices.isEmpty()) {
      return Paging.off("no RDMA device is in use, and tcp pins nothing");
    }
    Optional<String> obstacle =
        devices.stream().flatMap(device -> device.pagingObstacle().stream()).findFirst();
    if (obstacle.isPresent()) {
      return Paging.off(obstacle.get());
    }
    try {
      List<Paging> verdicts = new ArrayList<>();
      for (Transport device : devices) {
        for (Link link : device.links()) {
          verdicts.add(testLink(device, link, scratchDirectory));
        }
      }
      return verdicts.stream().max(Comparator.comparing(Paging::mode)).orElseThrow();
    } catch (IOException e) {
      return Paging.off("the test of paged READs in " + scratchDirectory + " failed: " + e);
    }
  }

  private Paging testLink(Transport device, Link link, Path directory) throws IOException {
    Path file = Files.createTempFile(directory, "rdma-shuffle-paging", null);
    try (RandomAccessFile writer = new RandomAccessFile(file.toFile(), "rw")) {
      // The second half is a hole when it is registered, so that its READs fault.
      int half = content.length / 2;
      writer.write(content, 0, half);
      writer.setLength(content.length);
      try (Region source = endpoint.domain().registerPagedFile(file, 0, content.length, null);
          Region target = endpoint.allocate(content.length, Access.LOCAL)) {
        writer.write(content, half, half);
        return readFromItself(device, link, source.remote(), target);
      }
    } finally {
      Files.deleteIfExists(file);
    }
  }

  private Paging readFromItself(Transport device, Link link, RemoteRegion source, Region target)
      throws IOException {
    Token token = Token.random();
    ConnectionHandler handler = ConnectionHandler.IGNORE;
    int keyIndex = transports.indexOf(device);
    Transport.Tenant tenant =
        new Transport.Tenant(endpoint.domain().onDevice(keyIndex), handler, Transport.Room.ALWAYS);
    Listening listener =
        device.listen(
            link,
            0,
            new Transport.Acceptor(keyIndex, shown -> token.equals(shown) ? tenant : null));
    InetSocketAddress itself = new InetSocketAddress(link.ip(), listener.address().port());
    long deadlineNanos = endpoint.scheduler().deadlineAfter(TIMEOUT);
    Transport.Call call = new Transport.Call(link, itself, token, handler, deadlineNanos, false);
    try (Connection connection = TransportException.await(device.connect(call), TIMEOUT)) {
      return judge(link.device(), connection, source, target);
    } finally {
      listener.close();
    }
  }

  private Paging judge(String device, Connection connection, RemoteRegion source, Region target)
      throws IOException {
    int mtu = connection.pathMtuBytes();
    if (!readsRight(connection, source, target, rangesFrom(0))) {
      String cause =
          mtu < page
              ? ", since its MTU of %s is below the page size of %s".formatted(mtu, page)
              : "";
      return Paging.off(device + " returns wrong bytes from files that are not pinned" + cause);
    }
    for (int start : new int[] {1, page / 2, page - 1}) {
      if (!readsRight(connection, source, target, rangesFrom(start))) {
        return new Paging(
            Mode.PAGE_EDGE, page, device + " is right only for READs that start at a page's edge");
      }
    }
    return new Paging(Mode.ANY_OFFSET, 1, device + " is right for READs from any offset");
  }

  /** In each half of the file: within a packet, over packets, and over pages. Then nearly all. */
  private List<Range> rangesFrom(int offsetInPage) {
    List<Range> ranges = new ArrayList<>();
    for (int half = 0; half < content.length; half += content.length / 2) {
      ranges.add(new Range(half + offsetInPage, 100));
      ranges.add(new Range(half + page + offsetInPage, page));
      ranges.add(new Range(half + 3 * page + offsetInPage, 5 * page + 17));
    }
    ranges.add(new Range(offsetInPage, content.length - offsetInPage));
    return ranges;
  }

  private boolean readsRight(
      Connection connection, RemoteRegion source, Region target, List<Range> ranges)
      throws IOException {
    for (Range range : ranges) {
      target.buffer().put(new byte[range.length]);
      TransportException.await(
          connection.read(source, range.offset, target, 0, range.length, TIMEOUT), TIMEOUT);
      ByteBuffer expected = ByteBuffer.wrap(content, range.offset, range.length);
      if (!target.buffer().limit(range.length).equals(expected)) {
        return false;
      }
    }
    return true;
  }
}
