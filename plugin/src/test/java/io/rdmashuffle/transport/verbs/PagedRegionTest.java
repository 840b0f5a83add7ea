package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.TOKEN;
import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.await;
import static io.rdmashuffle.transport.verbs.Fixtures.failureOf;
import static io.rdmashuffle.transport.verbs.Fixtures.pattern;
import static io.rdmashuffle.transport.verbs.Fixtures.readAndCheck;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresPaging;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.Rails;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Files that are registered without pinning. A newer Soft-RoCE may be right at any offset, so the
 * tests READ as the self-test allows, and hold that to what they see themselves.
 */
class PagedRegionTest {
  private static final int PAGE = 4096;
  private static final int BYTES = 2 << 20;
  private static final TransportOptions DEFAULTS = TransportOptions.defaults();

  @TempDir private Path directory;

  private static Path write(Path file, long position, int length) throws IOException {
    return Files.write(file, pattern(position, length).array());
  }

  private Path file(String name, long position) throws IOException {
    return write(directory.resolve(name), position, BYTES);
  }

  /** Whether a READ of a file that starts the pattern at 0 brings the right bytes. */
  private static boolean readsRight(
      Connection connection, RemoteRegion source, Region target, int offset, int length)
      throws Exception {
    await(connection.read(source, offset, target, 3, length, WAIT));
    int lead = offset % 8;
    ByteBuffer expected = pattern(offset - lead, (lead + length + 7) & -8).slice(lead, length);
    return target.buffer().slice(3, length).equals(expected);
  }

  private static Reason failureOfRead(Pair pair, RemoteRegion source, int offset) throws Exception {
    Region target = pair.reader.allocate(PAGE, Access.LOCAL);
    return failureOf(pair.connect().read(source, offset, target, 0, PAGE, WAIT)).reason();
  }

  @Test
  @RequiresPaging
  void theVerdictIsWhatReadsAtOddOffsetsShow() throws Exception {
    try (Pair pair = new Pair()) {
      Paging paging = pair.owner.testPaging(directory);
      System.out.println(paging);
      assertThat(paging.mode()).as(paging.reason()).isNotEqualTo(Paging.Mode.NONE);
      assertThat(directory).isEmptyDirectory();

      RemoteRegion source =
          pair.owner.domain().registerPagedFile(file("a", 0), 0, BYTES, null).remote();
      Region target = pair.reader.allocate(BYTES, Access.LOCAL);
      Connection connection = pair.connect();
      assertThat(connection.pathMtuBytes()).isEqualTo(4096);
      Random random = new Random(1);
      boolean anyOffset = true;
      for (int i = 0; i < 40; i++) {
        int offset = random.nextInt(BYTES / 2);
        int length = 1 + random.nextInt(1 << (1 + i % 17));
        int lead = offset % paging.readAlignment();
        assertThat(readsRight(connection, source, target, offset - lead, lead + length)).isTrue();
        anyOffset &= readsRight(connection, source, target, offset, length);
      }
      assertThat(paging.mode() == Paging.Mode.ANY_OFFSET).isEqualTo(anyOffset);
    }
  }

  @Test
  @RequiresPaging
  void bytesAreRightFromAColdCacheAndAfterUnlink() throws Exception {
    Path file = file("a", 0);
    String evict = "sync %s; dd if=%s iflag=nocache count=0 status=none".formatted(file, file);
    Guest.here().shell(evict);
    try (Pair pair = new Pair()) {
      Region region = pair.owner.domain().registerPagedFile(file, 0, BYTES, null);
      assertThat(residentKibibytes(region)).as("registering reads no disk").isZero();
      Connection connection = pair.connect();
      Region half = pair.reader.allocate(BYTES / 2, Access.LOCAL);
      await(connection.read(region.remote(), BYTES / 2, half, 0, BYTES / 2, WAIT));
      assertPattern(half.buffer(), BYTES / 2);
      Files.delete(file);
      write(file, 8, BYTES);
      readAndCheck(pair.reader, connection, region.remote());
    }
  }

  @Test
  @RequiresPaging
  void cachedPagesAreMappedAheadAndAllGoesWithTheRegion() throws Exception {
    Path file = file("a", 0);
    try (Pair pair = new Pair()) {
      Region region = pair.owner.domain().registerPagedFile(file, 2 * PAGE, BYTES / 2, null);
      assertThat(residentKibibytes(region)).isEqualTo(BYTES / 2 >> 10);
      assertThat(Census.lines("/proc/self/maps", file.toString()))
          .singleElement()
          .asString()
          .startsWith(Long.toHexString(region.remote().address()) + "-")
          .contains(" r--s ");
      Region target = pair.reader.allocate(BYTES / 2, Access.LOCAL);
      await(pair.connect().read(region.remote(), 0, target, 0, BYTES / 2, WAIT));
      assertPattern(target.buffer(), 2 * PAGE);
      region.close();
      assertThat(Census.lines("/proc/self/maps", file.toString())).isEmpty();
    }
  }

  private static int residentKibibytes(Region region) throws IOException {
    String start = Long.toHexString(region.remote().address()) + "-";
    return Census.lines("/proc/self/smaps", "").stream()
        .dropWhile(line -> !line.startsWith(start))
        .filter(line -> line.startsWith("Rss:"))
        .mapToInt(line -> Integer.parseInt(line.replaceAll("\\D", "")))
        .findFirst()
        .orElseThrow();
  }

  @Test
  @RequiresPaging
  void pagesThatWereCutOffGiveAnError() throws Exception {
    Path file = file("a", 0);
    try (Pair pair = new Pair()) {
      RemoteRegion source = pair.owner.domain().registerPagedFile(file, 0, BYTES, null).remote();
      Connection connection = pair.connect();
      readAndCheck(pair.reader, connection, source);
      try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
        channel.truncate(3 * PAGE + 100);
      }
      assertThat(failureOfRead(pair, source, 4 * PAGE)).isEqualTo(Reason.REMOTE_ACCESS);
      assertThat(failureOfRead(pair, source, BYTES - PAGE)).isEqualTo(Reason.REMOTE_ACCESS);
      Region target = pair.reader.allocate(BYTES, Access.LOCAL);
      assertThat(readsRight(connection, source, target, 0, 3 * PAGE + 100)).isTrue();
    }
  }

  /** A reader that holds an old address and the key of a new region is what mlx5 brings about. */
  @Test
  @RequiresPaging
  void aStaleAddressReachesNothingEvenWithAReissuedKey() throws Exception {
    Path old = file("old", 0);
    Path fresh = file("new", 8);
    try (Pair pair = new Pair()) {
      List<RemoteRegion> stale = new ArrayList<>();
      try (Region paged = pair.owner.domain().registerPagedFile(old, 0, BYTES, null);
          Region pinned = pair.owner.registerFile(old, 0, BYTES)) {
        stale.addAll(List.of(paged.remote(), pinned.remote()));
      }
      RemoteRegion paged = pair.owner.domain().registerPagedFile(fresh, 0, BYTES, null).remote();
      RemoteRegion pinned = pair.owner.registerFile(fresh, 0, BYTES).remote();
      assertThat(paged.address()).isGreaterThan(stale.get(0).address() + BYTES);
      assertThat(paged.address() + BYTES).isLessThan(pair.source.address());
      for (RemoteRegion gone : stale) {
        for (RemoteRegion keyHolder : List.of(gone, paged, pinned)) {
          RemoteRegion mixed = new RemoteRegion(gone.address(), BYTES, keyHolder.rkey(0));
          assertThat(failureOfRead(pair, mixed, 0)).isEqualTo(Reason.REMOTE_ACCESS);
        }
      }
    }
  }

  /** Serves a file of four times its memlock limit. The argument is that file. */
  static final class Owner {
    public static void main(String[] arguments) throws Exception {
      Path file = Path.of(arguments[0]);
      int length = (int) Files.size(file);
      Endpoint endpoint = Endpoint.open(DEFAULTS, new VerbsProvider());
      System.out.println("mode " + endpoint.testPaging(Path.of(System.getenv("TMPDIR"))).mode());
      try {
        endpoint.registerFile(file, 0, length);
      } catch (IOException e) {
        System.out.println("pinning " + e.getMessage());
      }
      RemoteRegion region = endpoint.domain().registerPagedFile(file, 0, length, null).remote();
      Address address = endpoint.listen(TOKEN, ConnectionHandler.IGNORE).addresses().get(0);
      System.out.println("port " + address.port());
      byte[] description = region.writeTo(ByteBuffer.allocate(64)).array();
      System.out.println("region " + HexFormat.of().formatHex(description));
      Thread.sleep(TimeUnit.MINUTES.toMillis(10));
    }
  }

  @Test
  @RequiresPaging
  void anOrdinaryUserServesMoreThanItMayPinEvenWhileStopped() throws Exception {
    Guest guest = Guest.here();
    Path file = write(directory.resolve("a"), 0, 8 << 20);
    guest.run("chmod", "-R", "a+rX", directory.toString());
    List<String> command = new ArrayList<>(List.of("as-user", Integer.toString(2 << 20)));
    command.addAll(List.of(Child.javaCommand(List.of(), Owner.class, file.toString())));
    try (Child owner = guest.start(command.toArray(String[]::new));
        Endpoint reader = Endpoint.open(DEFAULTS, new VerbsProvider())) {
      assertThat(owner.awaitLine("mode")).isIn("ANY_OFFSET", "PAGE_EDGE");
      assertThat(owner.awaitLine("pinning")).contains("memlock limit is 2048 KiB");
      int port = Integer.parseInt(owner.awaitLine("port"));
      byte[] description = HexFormat.of().parseHex(owner.awaitLine("region"));
      Address address = new Address(Kind.VERBS, guest.address().getHostAddress(), port);
      Connection connection = await(reader.connect(address, TOKEN, ConnectionHandler.IGNORE, WAIT));
      owner.signal("STOP");
      readAndCheck(reader, connection, RemoteRegion.readFrom(ByteBuffer.wrap(description)));
      assertThat(Census.lines("/proc/" + owner.pid() + "/status", "VmPin").get(0))
          .as("one connection's message buffers")
          .matches("VmPin:\\s+16 kB");
    }
  }

  @Test
  @RequiresPaging
  void anMtuBelowThePageIsFoundOutAndGuardedAgainst() throws Exception {
    Guest.here().setMtu(1024);
    try (Pair pair = new Pair()) {
      Paging paging = pair.owner.testPaging(directory);
      System.out.println(paging);
      RemoteRegion source =
          pair.owner.domain().registerPagedFile(file("a", 0), 0, BYTES, null).remote();
      Region target = pair.reader.allocate(BYTES, Access.LOCAL);
      Rails rails = await(pair.reader.connectRails(List.of(pair.address), TOKEN, pair, WAIT));
      assertThat(rails.pathMtuBytes()).isEqualTo(1024);
      if (readsRight(rails.connections().get(0), source, target, 0, 3 * PAGE)) {
        assertThat(paging.mode()).isEqualTo(Paging.Mode.ANY_OFFSET);
      } else {
        assertThat(paging.mode()).isEqualTo(Paging.Mode.NONE);
        assertThat(paging.reason()).contains("rxe0", "MTU of 1024");
      }
      ReadChain chain = new ReadChain().add(source, 0, target, 0, PAGE).requirePathMtu(PAGE);
      assertThat(failureOf(rails.read(chain, WAIT)).reason()).isEqualTo(Reason.BUSY);
      readAndCheck(pair.reader, rails.connections().get(0), pair.source);
    } finally {
      Guest.here().setMtu(4096);
    }
  }

  @Test
  @RequiresPaging
  void everyDeviceIsTestedAndTheLeastCapableDecides() throws Exception {
    Guest guest = Guest.here();
    guest.shell(
        "ip link add spare type dummy; ip address add 198.18.0.1/24 dev spare;"
            + " ip link set spare mtu 1500 up; rdma link add rxe_spare type rxe netdev spare");
    try {
      Paging spare = verdictOf("rxe_spare");
      assertThat(verdictOf("rxe0", "rxe_spare").mode()).isEqualTo(spare.mode());
      assertThat(verdictOf("rxe_spare", "rxe0")).isEqualTo(spare);
      assertThat(verdictOf("rxe0").mode()).isNotEqualTo(Paging.Mode.NONE);
    } finally {
      // librdmacm keeps the device open, unless a transport sees it go.
      Endpoint last =
          Endpoint.open(DEFAULTS.withDevices(List.of("rxe_spare")), new VerbsProvider());
      guest.shell("rdma link delete rxe_spare; ip link delete spare");
      last.close();
    }
  }

  private Paging verdictOf(String... devices) throws IOException {
    TransportOptions options = DEFAULTS.withDevices(List.of(devices));
    try (Endpoint endpoint = Endpoint.open(options, new VerbsProvider())) {
      return endpoint.testPaging(directory);
    }
  }

  @Test
  @RequiresPaging
  void tcpServesTheSameRegionAndBadInputIsRefused() throws Exception {
    Path file = file("a", 0);
    TransportOptions options = DEFAULTS.withTcpBindHost("127.0.0.1");
    try (Endpoint owner = Endpoint.open(options, new VerbsProvider(), new TcpProvider())) {
      RemoteRegion source = owner.domain().registerPagedFile(file, 0, BYTES, null).remote();
      for (Address address : owner.listen(TOKEN, ConnectionHandler.IGNORE).addresses()) {
        Connection connection =
            await(owner.connect(address, TOKEN, ConnectionHandler.IGNORE, WAIT));
        readAndCheck(owner, connection, source);
      }
      assertThatThrownBy(() -> owner.domain().registerPagedFile(file, 1, BYTES, null))
          .hasMessageContaining("has " + BYTES + " bytes");
      assertThatThrownBy(() -> owner.domain().registerPagedFile(file, 0, 256 << 20, null))
          .hasMessageContaining("several regions");
      assertThat(owner.testPaging(directory.resolve("absent")).reason()).contains("absent");
    }
  }

  @Test
  @RequiresRdma
  void aDriverWithoutItSaysSo() throws Exception {
    Guest.here();
    try (Pair pair = new Pair()) {
      Paging paging = pair.owner.testPaging(directory);
      assertThat(paging.mode()).isEqualTo(Paging.Mode.NONE);
      assertThat(paging.reason()).contains("rxe0", "does not offer on-demand paging");
      assertThatThrownBy(() -> pair.owner.domain().registerPagedFile(file("a", 0), 0, BYTES, null))
          .hasMessageContaining(paging.reason());
    }
  }
}
