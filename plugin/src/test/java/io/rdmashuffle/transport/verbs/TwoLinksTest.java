package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.TOKEN;
import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.await;
import static io.rdmashuffle.transport.verbs.Fixtures.eventually;
import static io.rdmashuffle.transport.verbs.Fixtures.patterned;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.TwoHosts;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Rails;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.util.Log;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Against an owner on the second guest, over two links that each have their own devices. */
@TwoHosts
class TwoLinksTest {
  private static final int BYTES = 8 << 20;
  private static final int PORT = 7471;

  private static Child owner;
  private static RemoteRegion source;

  private final long bugsBefore = Log.bugs();
  private Endpoint reader;
  private Region target;
  private Rails rails;

  /** Serves one region. Asked by a message, it connects back to the port that it holds. */
  static final class Owner {
    public static void main(String[] unused) throws Exception {
      Endpoint endpoint =
          Endpoint.open(TransportOptions.defaults().withPort(PORT, 0), new VerbsProvider());
      endpoint.listen(
          TOKEN,
          (connection, message) -> {
            String host = connection.peerAddress().getAddress().getHostAddress();
            Address back = new Address(Kind.VERBS, host, message.getInt());
            endpoint.connect(back, TOKEN, ConnectionHandler.IGNORE, WAIT);
          });
      ByteBuffer description = patterned(endpoint, BYTES).remote().writeTo(ByteBuffer.allocate(64));
      System.out.println("region " + HexFormat.of().formatHex(description.array()));
      Thread.sleep(TimeUnit.MINUTES.toMillis(20));
    }
  }

  @BeforeAll
  static void startOwner() {
    owner = Guest.peer().startJava(Owner.class);
    source =
        RemoteRegion.readFrom(ByteBuffer.wrap(HexFormat.of().parseHex(owner.awaitLine("region"))));
  }

  @AfterAll
  static void stopOwner() {
    owner.close();
  }

  @BeforeEach
  void connect() throws Exception {
    AcceptTimeouts eager = new AcceptTimeouts(WAIT, Duration.ofSeconds(1));
    reader = Endpoint.open(TransportOptions.defaults(), new VerbsProvider(eager));
    target = reader.allocate(BYTES, Access.LOCAL);
    List<Address> addresses =
        Guest.peer().ipv4().stream()
            .map(ip -> new Address(Kind.VERBS, ip.getHostAddress(), PORT))
            .toList();
    rails = await(reader.connectRails(addresses, TOKEN, ConnectionHandler.IGNORE, WAIT));
    assertThat(rails.width()).isEqualTo(2);
    eventually("both rails are open", () -> rails.connections().size() == 2);
  }

  @AfterEach
  void close() {
    reader.close();
    assertThat(Log.bugs()).isEqualTo(bugsBefore);
  }

  private CompletableFuture<Completion> readAll() {
    target.buffer().put(new byte[BYTES]);
    return rails.read(new ReadChain().add(source, 0, target, 0, BYTES), WAIT);
  }

  private void assertStriped() throws Exception {
    Guest here = Guest.here();
    long[] before = here.devices().stream().mapToLong(here::packetsReceived).toArray();
    await(readAll());
    assertPattern(target.buffer(), 0);
    long first = here.packetsReceived(here.devices().get(0)) - before[0];
    long second = here.packetsReceived(here.devices().get(1)) - before[1];
    assertThat(first + second).isGreaterThanOrEqualTo(BYTES / 4096);
    assertThat((double) first / (first + second)).isBetween(0.35, 0.65);
  }

  @Test
  void bothDevicesCarryAStripedReadWhileItsOwnerIsStopped() throws Exception {
    owner.signal("STOP");
    try {
      assertStriped();
    } finally {
      owner.signal("CONT");
    }
  }

  /** Reads and checks until the command has run and a rail has failed. */
  private void readThrough(Guest guest, String command) throws Exception {
    Region other = reader.allocate(BYTES, Access.LOCAL);
    ReadChain whole = new ReadChain().add(source, 0, other, 0, BYTES);
    CompletableFuture<Completion> first = readAll();
    CompletableFuture<String> broken = CompletableFuture.supplyAsync(() -> guest.shell(command));
    // Two overlap, so that one is in flight whenever the link goes.
    do {
      other.buffer().put(new byte[BYTES]);
      CompletableFuture<Completion> second = rails.read(whole, WAIT);
      await(first);
      assertPattern(target.buffer(), 0);
      first = readAll();
      await(second);
      assertPattern(other.buffer(), 0);
    } while (!broken.isCompletedExceptionally()
        && (!broken.isDone() || rails.connections().size() == 2));
    await(broken);
    await(first);
    assertPattern(target.buffer(), 0);
    assertThat(rails.connections()).hasSize(1);
  }

  private static String cut(String link) {
    return "tc qdisc add dev " + link + " root netem loss 100%";
  }

  private static String mend(String link) {
    return "tc qdisc delete dev " + link + " root";
  }

  @Test
  void readsOutliveACutLinkAndItsRailComesBack() throws Exception {
    String link = Guest.peer().links().get(1);
    try {
      readThrough(Guest.peer(), cut(link));
    } finally {
      Guest.peer().shell(mend(link));
    }
    ReadChain small = new ReadChain().add(source, 0, target, 0, 8);
    eventually(
        "the rail is back",
        () -> await(rails.read(small, WAIT)).bytes() == 8 && rails.connections().size() == 2);
    assertStriped();
  }

  @Test
  void readsOutliveALinkThatIsSetDown() throws Exception {
    String link = Guest.here().links().get(1);
    String device = Guest.here().devices().get(1);
    try {
      readThrough(Guest.here(), "ip link set " + link + " down");
    } finally {
      // Soft-RoCE connects nothing more on such a device, until it is made anew.
      Guest.here()
          .shell(
              "ip link set %s up; rdma link delete %s; rdma link add %s type rxe netdev %s; chmod 666 /dev/infiniband/*"
                  .formatted(link, device, device, link));
    }
    reader.close();
    // The kernel calls a link running up to a second after it is set up.
    eventually("both links run", () -> DeviceInventory.take().choose(List.of()).size() == 2);
    connect();
    assertStriped();
  }

  @Test
  void anAcceptedConnectionGoesWhenItsPeersHostFallsSilent() throws Exception {
    CompletableFuture<Connection> opened = new CompletableFuture<>();
    CompletableFuture<TransportException> closed = new CompletableFuture<>();
    ConnectionHandler handler =
        new ConnectionHandler() {
          @Override
          public void onOpen(Connection connection) {
            opened.complete(connection);
          }

          @Override
          public void onMessage(Connection connection, ByteBuffer message) {}

          @Override
          public void onClose(Connection connection, TransportException cause) {
            closed.complete(cause);
          }
        };
    Address listening = reader.listen(TOKEN, handler).addresses().get(0);
    Connection firstLink =
        rails.connections().stream()
            .filter(each -> each.localAddress().getAddress().equals(Guest.here().address()))
            .findFirst()
            .orElseThrow();
    await(firstLink.send(ByteBuffer.allocate(4).putInt(0, listening.port()), WAIT));
    await(opened);
    String link = Guest.peer().links().get(0);
    Guest.peer().shell(cut(link));
    try {
      assertThat(await(closed).reason()).isEqualTo(Reason.UNREACHABLE);
    } finally {
      Guest.peer().shell(mend(link));
    }
  }
}
