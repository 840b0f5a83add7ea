package org.apache.spark.shuffle.rdma.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class RegistrationsTest {
  private static final Duration FOR_EVER = Duration.ofDays(1);

  private final Counters counters = new Counters();
  private final ArrayDeque<Runnable> stuck = new ArrayDeque<>();
  private final List<Integer> registered = new ArrayList<>();

  @Test
  void aTaskWaitsForADeviceThatAnswersInTime() {
    Executor threads = job -> new Thread(job).start();
    Registrations registrations = new Registrations(threads, FOR_EVER, 9, counters);

    registrations.run(
        () -> {
          LockSupport.parkNanos(20_000_000);
          registered.add(1);
        });

    assertThat(registered).containsExactly(1);
    assertThat(counters.get(Counter.OUTPUTS_LATE)).isZero();
  }

  @Test
  void tasksGoOnWithoutAStuckDeviceWhichCatchesUpLater() {
    Registrations registrations = new Registrations(stuck::add, Duration.ofMillis(1), 2, counters);

    for (int output : List.of(1, 2, 3)) {
      assertThat(registrations.run(() -> registered.add(output))).isFalse();
    }
    assertThat(counters.get(Counter.OUTPUTS_LATE)).isEqualTo(2);
    assertThat(counters.get(Counter.OUTPUTS_UNREGISTERED)).as("beyond the bound").isOne();
    assertThat(registrations.areLate()).isTrue();

    stuck.forEach(Runnable::run);
    assertThat(registrations.areLate()).isFalse();
    assertThat(registered).containsExactly(1, 2);
  }

  @Test
  void aKilledTaskStopsWaiting() {
    Executor killing =
        job -> {
          stuck.add(job);
          Thread.currentThread().interrupt();
        };

    new Registrations(killing, FOR_EVER, 9, counters).run(() -> registered.add(1));
    assertThat(Thread.interrupted()).isTrue();

    stuck.forEach(Runnable::run);
    assertThat(registered).containsExactly(1);
  }

  @Test
  void withNoThreadNothingIsWaitedFor() {
    Executor none =
        job -> {
          throw new RejectedExecutionException();
        };

    assertThat(new Registrations(none, FOR_EVER, 9, counters).run(() -> {})).isFalse();
  }
}
