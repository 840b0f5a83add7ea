package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.util.PoolJob;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * Keeps calls to a device off the threads of map tasks, since nothing can interrupt them. A task
 * waits, so that the first reducers find its output registered, but only until the oldest
 * unfinished registration is late. Thread-safe.
 */
final class Registrations {
  private final Executor threads;
  private final Duration patience;
  private final int mostUnfinished;
  private final Counters counters;

  /** With the time at which each is late, oldest first. */
  private final Map<CountDownLatch, Long> unfinished = new LinkedHashMap<>();

  Registrations(Executor threads, Duration patience, int mostUnfinished, Counters counters) {
    this.threads = threads;
    this.patience = patience;
    this.mostUnfinished = mostUnfinished;
    this.counters = counters;
  }

  boolean areLate() {
    return nanosLeft() <= 0;
  }

  /** Returns whether it has finished. It is dropped if too many have not, or no thread starts. */
  boolean run(Runnable registration) {
    CountDownLatch done = new CountDownLatch(1);
    Runnable job =
        () -> {
          try {
            registration.run();
          } finally {
            finish(done);
          }
        };
    if (!admit(done) || !PoolJob.start(threads, job)) {
      finish(done);
      counters.add(Counter.OUTPUTS_UNREGISTERED, 1);
      return false;
    }
    try {
      if (done.await(nanosLeft(), TimeUnit.NANOSECONDS)) {
        return true;
      }
      counters.add(Counter.OUTPUTS_LATE, 1);
    } catch (InterruptedException killed) {
      Thread.currentThread().interrupt();
    }
    return false;
  }

  private synchronized boolean admit(CountDownLatch done) {
    unfinished.put(done, System.nanoTime() + patience.toNanos());
    return unfinished.size() <= mostUnfinished;
  }

  private synchronized void finish(CountDownLatch done) {
    unfinished.remove(done);
    done.countDown();
  }

  private synchronized long nanosLeft() {
    return unfinished.isEmpty()
        ? patience.toNanos()
        : unfinished.values().iterator().next() - System.nanoTime();
  }
}
