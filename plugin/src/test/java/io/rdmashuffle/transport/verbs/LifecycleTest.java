package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.TOKEN;
import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.await;
import static io.rdmashuffle.transport.verbs.Fixtures.eventually;
import static io.rdmashuffle.transport.verbs.Fixtures.failureOf;
import static io.rdmashuffle.transport.verbs.Fixtures.readAndCheck;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@RequiresRdma
class LifecycleTest {
  private static final TransportOptions DEFAULTS = TransportOptions.defaults();

  @Test
  void connectingAndClosingLeaksNothing() throws Exception {
    connectAndClose(30);
  }

  @Test
  @Tag(Tags.FULL)
  void aThousandConnectsAndClosesLeakNothing() throws Exception {
    connectAndClose(1000);
  }

  private static void connectAndClose(int times) throws Exception {
    new Pair().close();
    Census closed = Census.take();
    try (Pair pair = new Pair()) {
      Region target = pair.reader.allocate(4096, Access.LOCAL);
      Census open = Census.take();
      int mappings = Census.lines("/proc/self/maps", "").size();
      for (int i = 0; i < times; i++) {
        Connection connection = pair.connect();
        Connection accepted = Pair.next(pair.opened);
        await(connection.read(pair.source, 8L * i, target, 0, 4096, WAIT));
        assertPattern(target.buffer(), 8L * i);
        // Leaves requests in flight, whose slots must come back too.
        CompletableFuture<Completion> last = connection.read(pair.source, 0, target, 0, 4096, WAIT);
        (i % 2 == 0 ? connection : accepted).close();
        Pair.next(pair.closed);
        await(last.handle((done, failure) -> true));
      }
      open.assertRestored(times + " connections");
      // The JVM maps a little for itself meanwhile.
      assertThat(Census.lines("/proc/self/maps", "").size()).isLessThan(mappings + 50);
      Connection probe = pair.connect();
      readAndCheck(pair.reader, probe, pair.source);
      assertThat(Pair.onDeviceThread(probe, pair.readerTransport::isInFlight)).isFalse();
    }
    closed.assertRestored("closing the endpoints");
  }

  private static TransportOptions addDoomedDevice() {
    Guest.here()
        .shell(
            "ip link add doomed type dummy; ip address add 198.18.0.1/24 dev doomed;"
                + " ip link set doomed mtu 9000 up; rdma link add rxe_doomed type rxe netdev doomed");
    return DEFAULTS.withDevices(List.of("rxe_doomed"));
  }

  @Test
  void aPortThatGoesDownFailsEvenAnIdleConnection() throws Exception {
    TransportOptions options = addDoomedDevice();
    try (Pair pair = new Pair(options, options, AcceptTimeouts.DEFAULT)) {
      Connection connection = pair.connect();
      Pair.next(pair.opened);
      try {
        Guest.here().run("ip", "link", "set", "doomed", "down");
        // The kernel may flush the queue pair before it reports the port.
        assertThat(Pair.next(pair.closed).getMessage())
            .containsAnyOf(
                "port 1 of rxe_doomed went down", "the queue pair is in the error state");
        eventually("the other transport hears of it", () -> !connection.isOpen());
      } finally {
        Guest.here().shell("rdma link delete rxe_doomed; ip link delete doomed");
      }
    }
  }

  @Test
  void aDeviceThatIsDeletedMidReadIsLetGo() throws Exception {
    Guest guest = Guest.here();
    new Pair().close();
    Census before = Census.take();
    TransportOptions options = addDoomedDevice();
    try (Pair pair = new Pair(options, options, AcceptTimeouts.DEFAULT)) {
      Region target = pair.reader.allocate(Pair.BYTES, Access.LOCAL);
      CompletableFuture<Completion> read = pair.connect().read(pair.endlessChain(target), WAIT);
      eventually("the READ is under way", () -> target.buffer().getLong(0) != 0);
      try (Child delete = guest.start("rdma", "link", "delete", "rxe_doomed")) {
        delete.withDeadline(WAIT).awaitSuccess();
      }
      assertThat(failureOf(read).reason()).isIn(Reason.LOCAL, Reason.DISCONNECTED);
      assertThatThrownBy(() -> pair.reader.allocate(8, Access.LOCAL))
          .hasMessageContaining("rxe_doomed was removed");
      assertThatThrownBy(() -> pair.owner.listen(TOKEN, pair)).hasMessageContaining("was removed");
      assertThatThrownBy(pair::connect).hasMessageContaining("was removed");
    } finally {
      guest.run("ip", "link", "delete", "doomed");
    }
    try (Pair pair = new Pair()) {
      pair.assertWorks();
    }
    assertThat(Census.take())
        .usingRecursiveComparison()
        .ignoringFields("descriptors")
        .isEqualTo(before);
  }

  @Test
  void regionsMayCloseWhileAndAfterTheTransportDoes() throws Exception {
    Transport transport = new VerbsProvider().open(DEFAULTS).get(0);
    Memory memory = Memory.allocate(4096);
    long iova = NativeHelpers.addressOf(memory.buffer());
    Transport.DeviceDomain domain = transport.newDomain();
    Transport.Registration late = domain.register(memory, iova, Access.LOCAL);
    CountDownLatch racing = new CountDownLatch(20);
    CompletableFuture<Throwable> end =
        CompletableFuture.supplyAsync(
            () ->
                catchThrowable(
                    () -> {
                      while (true) {
                        domain.register(memory, iova, Access.REMOTE_READ).close();
                        racing.countDown();
                      }
                    }));
    assertThat(racing.await(WAIT.toSeconds(), TimeUnit.SECONDS)).isTrue();
    transport.close();
    late.close();
    assertThat(await(end)).isInstanceOf(IOException.class).hasMessageContaining("closed");
    memory.close();
  }

  @Test
  void childProcessesInheritNoDeviceAndDisturbNoRead() throws Exception {
    try (Pair pair = new Pair()) {
      Connection connection = pair.connect();
      CompletableFuture<String> listing =
          CompletableFuture.supplyAsync(
              () -> {
                try (Child child = Child.start("ls", "-l", "/proc/self/fd/")) {
                  return child.awaitSuccess();
                }
              });
      do {
        readAndCheck(pair.reader, connection, pair.source);
      } while (!listing.isDone());
      assertThat(await(listing)).contains("pipe").doesNotContain("infiniband", "eventfd");
    }
  }

  @Test
  void aConnectionPinsOnlyItsMessageBuffers() throws Exception {
    Guest.here();
    try (Pair pair = new Pair()) {
      long before = pinnedKibibytes();
      pair.connect();
      assertThat(pinnedKibibytes() - before).as("both ends; rxe pins no queues").isEqualTo(24 + 16);
      assertThat(pair.reader.queueBytesPerPeer() >> 10)
          .as("with an adapter's queues")
          .isEqualTo(2 * (24 + 68 + 16 + 4));
    }
  }

  private static long pinnedKibibytes() throws IOException {
    return Long.parseLong(Census.lines("/proc/self/status", "VmPin").get(0).replaceAll("\\D", ""));
  }
}
