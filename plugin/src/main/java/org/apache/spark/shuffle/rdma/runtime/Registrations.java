package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PoolJob;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps calls to a device off the threads of map tasks, since nothing can interrupt them. A task
 * waits a short while, so that the first reducers find its output registered. While any
 * registration is late, no task waits. Thread-safe.
 */
final class Registrations {
  private static final Log LOG = Log.of(Registrations.class);

  private final Executor threads;
  private final Duration patience;
  private final int mostLate;
  private final Counters counters;
  private final AtomicInteger late = new AtomicInteger();

  Registrations(Executor threads, Duration patience, int mostLate, Counters counters) {
    this.threads = threads;
    this.patience = patience;
    this.mostLate = mostLate;
    this.counters = counters;
  }

  /** Whether a registration that is started now would queue behind late ones. */
  boolean areLate() {
    return late.get() > 0;
  }

  /** Returns false if it will never run, because too many are late or no thread starts. */
  boolean run(Runnable registration) {
    boolean waits = !areLate();
    CompletableFuture<Void> done = new CompletableFuture<>();
    Runnable job =
        () -> {
          try {
            LOG.guard(registration);
          } finally {
            done.complete(null);
          }
        };
    if (late.get() >= mostLate || !PoolJob.start(threads, job)) {
      return false;
    }
    try {
      done.get(waits ? patience.toNanos() : 0, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      countAsLateUntil(done);
    } catch (InterruptedException killed) {
      countAsLateUntil(done);
      Thread.currentThread().interrupt();
    } catch (ExecutionException impossible) {
      throw new AssertionError(impossible);
    }
    return true;
  }

  private void countAsLateUntil(CompletableFuture<Void> done) {
    counters.add(Counter.OUTPUTS_LATE, 1);
    late.incrementAndGet();
    done.thenRun(late::decrementAndGet);
  }
}
