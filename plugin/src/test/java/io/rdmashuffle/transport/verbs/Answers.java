package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.TOKEN;
import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.await;
import static io.rdmashuffle.transport.verbs.Fixtures.eventually;
import static io.rdmashuffle.transport.verbs.Fixtures.failureOf;
import static io.rdmashuffle.transport.verbs.Fixtures.patterned;
import static io.rdmashuffle.transport.verbs.Fixtures.readAndCheck;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** A JVM that has native-helpers/src/test/c/answers.c preloaded, and runs every scenario. */
final class Answers {
  private static final TransportOptions DEFAULTS = TransportOptions.defaults();
  private static final int RELAXED_ORDERING = 1 << 20;

  /** In the order of the library's {@code enum value}. */
  private enum Value {
    TRANSPORT_TYPE,
    VENDOR_ID,
    MAX_QP_WR,
    MAX_CQE,
    MAX_MR,
    MAX_READS,
    VENDOR_ERROR,
    HOLD_CREATE_QP,
    CHANGE_ADDRESS,
    REFUSE_BINDS,
    NO_GUID,
    NAMED_MANA,
    HELD,
    LAST_ACCESS,
    LAST_VECTOR,
    EMPTY_SEGMENTS,
    EMPTY_REQUESTS;

    void set(int value) {
      Answers.set(ordinal(), value);
    }

    int get() {
      return Answers.get(ordinal());
    }
  }

  private interface Scenario {
    void run() throws Exception;
  }

  private Answers() {}

  private static native void set(int index, int value);

  private static native int get(int index);

  public static void main(String[] unused) {
    System.load(System.getenv("LD_PRELOAD"));
    run("families", Answers::unsupportedFamiliesAreRefusedByName);
    run("ports", Answers::theFastestAndNearestPortsAreChosen);
    run("limits", Answers::smallLimitsAreKept);
    run("requests", Answers::adaptersAreAskedForWhatTheyNeed);
    run("vendor-error", Answers::aFailureHasTheVendorsCode);
    run("slow-firmware", Answers::readsCompleteWhileAQueuePairIsBeingMade);
    run("failover", Answers::aListenerFollowsItsAddress);
  }

  private static void run(String name, Scenario scenario) {
    try {
      scenario.run();
      System.out.println("passed " + name);
    } catch (Exception | AssertionError e) {
      e.printStackTrace(System.out);
    }
    Stream.of(Value.values()).forEach(value -> value.set(0));
  }

  private static void unsupportedFamiliesAreRefusedByName() {
    Value.TRANSPORT_TYPE.set(1);
    assertRefused("rxe0 runs iWARP");
    Value.TRANSPORT_TYPE.set(4);
    assertRefused("rxe0 runs neither InfiniBand nor RoCE");
    Value.VENDOR_ID.set(0x1d0f);
    assertRefused("rxe0 is an Amazon EFA");
    Value.VENDOR_ID.set(0);
    Value.TRANSPORT_TYPE.set(0);
    Value.REFUSE_BINDS.set(Integer.MAX_VALUE);
    Value.NO_GUID.set(1);
    assertRefused("rxe0 has no node GUID");
    Value.NAMED_MANA.set(1);
    assertRefused("mana_0 is a Microsoft MANA");
  }

  private static void assertRefused(String cause) {
    assertThatThrownBy(() -> Endpoint.open(DEFAULTS, new VerbsProvider()))
        .hasMessageContainingAll(cause, "spark.shuffle.rdma.transports=tcp")
        .hasMessageNotContainingAny("IPoIB", "4791");
  }

  /** The test has added the device rxe_spare, on the subnet of rxe0. */
  private static void theFastestAndNearestPortsAreChosen() throws Exception {
    assertThat(devicesInUse()).containsExactly("rxe0", "rxe_spare");
    try {
      answerInSysfs("rxe0/device/local_cpulist", "4000-4003,4008");
      answerInSysfs("rxe_spare/device/local_cpulist", "0-63");
      assertThat(devicesInUse()).containsExactly("rxe_spare");
    } finally {
      // The later scenarios use rxe0 alone.
      answerInSysfs("rxe0/ports/1/rate", "200 Gb/sec (4X HDR)");
      answerInSysfs("rxe_spare/ports/1/rate", "25 Gb/sec (1X EDR)");
    }
    assertThat(devicesInUse()).containsExactly("rxe0");
  }

  private static void answerInSysfs(String name, String text) throws IOException {
    Path file = Path.of(System.getenv("ANSWERS_SYSFS"), name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text + "\n");
  }

  private static List<String> devicesInUse() throws IOException {
    try (Endpoint endpoint = Endpoint.open(DEFAULTS, new VerbsProvider())) {
      return endpoint.listen(TOKEN, ConnectionHandler.IGNORE).addresses().stream()
          .map(Address::device)
          .toList();
    }
  }

  private static void smallLimitsAreKept() throws Exception {
    Value.MAX_QP_WR.set(5);
    Value.MAX_CQE.set(31);
    Value.MAX_MR.set(64);
    Value.MAX_READS.set(2);
    try (Pair pair = new Pair()) {
      assertThat(pair.owner.maxRegions()).isEqualTo(32);
      Region target = pair.reader.allocate(100 * 512, Access.LOCAL);
      ReadChain chain = new ReadChain();
      for (int offset = 0; offset < target.length(); offset += 512) {
        chain.add(pair.source, offset, target, offset, 512);
      }
      await(pair.connect().read(chain, WAIT));
      assertPattern(target.buffer(), 0);
      pair.connect();
      pair.connect();
      Duration brief = Duration.ofSeconds(2);
      assertThat(failureOf(pair.reader.connect(pair.address, TOKEN, pair, brief)).reason())
          .as("the completion queue is full")
          .isIn(Reason.BUSY, Reason.TIMEOUT);
    }
  }

  private static void adaptersAreAskedForWhatTheyNeed() throws Exception {
    Endpoint.open(DEFAULTS, new VerbsProvider()).close();
    int vector = Value.LAST_VECTOR.get();
    Endpoint.open(DEFAULTS, new VerbsProvider()).close();
    assertThat(Value.LAST_VECTOR.get()).isNotEqualTo(vector);

    try (Pair pair = new Pair(DEFAULTS, DEFAULTS, new AcceptTimeouts(WAIT, Duration.ofMillis(1)));
        Endpoint relaxed = Endpoint.open(DEFAULTS.withRelaxedOrdering(true), new VerbsProvider())) {
      for (Access access : Access.values()) {
        Region region = pair.owner.allocate(100, access);
        assertThat(region.buffer().alignmentOffset(0, 4096)).isZero();
        assertThat(wasRelaxed()).isEqualTo(access == Access.LOCAL);
        relaxed.allocate(100, access);
        assertThat(wasRelaxed()).isEqualTo(access != Access.REMOTE_READ_WRITE);
      }
      Connection connection = pair.connect();
      eventually("a keep-alive has completed", () -> Value.EMPTY_REQUESTS.get() > 1);
      assertThat(Value.EMPTY_SEGMENTS.get()).isZero();
      readAndCheck(pair.reader, connection, pair.source);
    }
  }

  private static boolean wasRelaxed() {
    return (Value.LAST_ACCESS.get() & RELAXED_ORDERING) != 0;
  }

  private static void aFailureHasTheVendorsCode() throws Exception {
    Value.VENDOR_ERROR.set(0x80010088);
    try (Pair pair = new Pair()) {
      Region gone = patterned(pair.owner, 64);
      RemoteRegion stale = gone.remote();
      gone.close();
      Region target = pair.reader.allocate(64, Access.LOCAL);
      assertThat(failureOf(pair.connect().read(stale, 0, target, 0, 64, WAIT)))
          .hasMessageContaining("IBV_WC_REM_ACCESS_ERR, vendor_err 0x80010088");
    }
  }

  private static void readsCompleteWhileAQueuePairIsBeingMade() throws Exception {
    Census before = Census.take();
    try (Pair pair = new Pair()) {
      Connection old = pair.connect();
      // First the connecting side's is held, and then the accepting side's.
      for (int call = 1; call <= 2; call++) {
        CompletableFuture<Connection> next = connectHeldAt(call, pair, WAIT);
        readAndCheck(pair.reader, old, pair.source);
        await(old.send(ByteBuffer.allocate(1), WAIT));
        Pair.next(pair.messages);
        Value.HOLD_CREATE_QP.set(0);
        readAndCheck(pair.reader, await(next), pair.source);

        assertThat(failureOf(connectHeldAt(call, pair, Duration.ofSeconds(2))).reason())
            .isEqualTo(Reason.TIMEOUT);
        Value.HOLD_CREATE_QP.set(0);
        pair.assertWorks();
      }
    }
    before.assertRestored("attempts that ended while their queue pairs were being made");
  }

  private static CompletableFuture<Connection> connectHeldAt(int call, Pair pair, Duration timeout)
      throws Exception {
    eventually("the last call is let go", () -> Value.HELD.get() == 0);
    Value.HOLD_CREATE_QP.set(call);
    CompletableFuture<Connection> attempt =
        pair.reader.connect(pair.address, TOKEN, ConnectionHandler.IGNORE, timeout);
    eventually("the call is held", () -> Value.HELD.get() == 1);
    return attempt;
  }

  private static void aListenerFollowsItsAddress() throws Exception {
    try (Pair pair = new Pair()) {
      pair.connect();
      Pair.next(pair.opened);
      Value.REFUSE_BINDS.set(1);
      Value.CHANGE_ADDRESS.set(1);
      pair.assertWorks();
      assertThat(Value.CHANGE_ADDRESS.get() + Value.REFUSE_BINDS.get()).isZero();
      assertThat(Pair.next(pair.closed)).hasMessageContaining("moved to another port");
    }
  }
}
