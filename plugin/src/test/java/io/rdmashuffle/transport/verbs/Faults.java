package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static io.rdmashuffle.transport.verbs.Fixtures.assertPattern;
import static io.rdmashuffle.transport.verbs.Fixtures.failureOf;
import static io.rdmashuffle.transport.verbs.Fixtures.patterned;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A JVM that has native-helpers/src/test/c/faults.c preloaded, and runs one scenario. */
final class Faults {
  private static final String ANY_SET_UP_CALL = "";
  private static final TransportOptions MARKED = TransportOptions.defaults().withTrafficClass(8);

  private Faults() {}

  /** Lets {@code skip} such calls through, then fails {@code times} with EMFILE. */
  private static native void arm(String call, int skip, int times);

  private static native String lastFailed();

  public static void main(String[] scenarios) throws Exception {
    System.load(System.getenv("LD_PRELOAD"));
    // librdmacm keeps a few things from its first use on.
    try (Pair pair = new Pair()) {
      pair.assertWorks();
    }
    Census before = Census.take();
    for (String scenario : scenarios) {
      switch (scenario) {
        case "set-up" -> failEachSetUpCall(before);
        case "post" -> refusePartOfAList();
        case "destroy" -> refuseToDestroyAQueuePair();
        case "deregister" -> refuseToDeregister();
        default -> throw new IllegalArgumentException(scenario);
      }
      // A region that cannot be deregistered stays for good.
      if (!scenario.equals("deregister")) {
        before.assertRestored(scenario);
      }
      System.out.println("passed " + scenario);
    }
  }

  private static void failEachSetUpCall(Census before) throws Exception {
    for (int skip = 0; ; skip++) {
      arm(ANY_SET_UP_CALL, skip, 1);
      try (Pair pair = new Pair(MARKED, MARKED, AcceptTimeouts.DEFAULT)) {
        try {
          pair.assertWorks();
        } catch (IOException | ExecutionException e) {
          assertExplained(e);
          pair.assertWorks();
        }
      } catch (IOException e) {
        assertExplained(e);
      }
      if (lastFailed().isEmpty()) {
        arm(ANY_SET_UP_CALL, 0, 0);
        return;
      }
      System.out.println("failed " + lastFailed());
      before.assertRestored(lastFailed() + ", call " + skip);
    }
  }

  private static void assertExplained(Exception failure) {
    assertThat(failure).hasMessageContainingAll(lastFailed() + " failed", "errno 24", "ulimit -n");
  }

  private static void refusePartOfAList() throws Exception {
    try (Pair pair = new Pair()) {
      Connection connection = pair.connect();
      Region target = pair.reader.allocate(Pair.BYTES, Access.LOCAL);
      arm("ibv_post_send", 1, 1);
      TransportException failure = failureOf(connection.read(pair.endlessChain(target), WAIT));
      assertThat(failure.reason()).isEqualTo(Reason.LOCAL);
      assertExplained(failure);
      assertThat(connection.isOpen()).isFalse();
      pair.assertWorks();
    }
  }

  private static void refuseToDestroyAQueuePair() throws Exception {
    try (Pair pair = new Pair()) {
      Connection connection = pair.connect();
      Region target = pair.reader.allocate(Pair.BYTES, Access.LOCAL);
      CompletableFuture<Completion> read = connection.read(pair.endlessChain(target), WAIT);
      arm("ibv_destroy_qp", 0, Integer.MAX_VALUE);
      connection.close();
      assertThatThrownBy(() -> read.get(2, TimeUnit.SECONDS)).isInstanceOf(TimeoutException.class);
      assertThat(lastFailed()).isEqualTo("ibv_destroy_qp");
      pair.assertWorks();
      arm(ANY_SET_UP_CALL, 0, 0);
      assertThat(failureOf(read).reason()).isEqualTo(Reason.CLOSED);
    }
  }

  private static void refuseToDeregister() throws Exception {
    try (Pair pair = new Pair()) {
      Region region = patterned(pair.owner, 1 << 20);
      ByteBuffer view = region.buffer();
      arm("ibv_dereg_mr", 0, 1);
      region.close();
      assertThat(lastFailed()).isEqualTo("ibv_dereg_mr");
      // Peers can still read it, so it must not have been freed for other data.
      assertPattern(view, 0);
    }
  }
}
