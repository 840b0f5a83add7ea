package io.rdmashuffle.util;

import java.time.Duration;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** A clock and its timers, which a simulation replaces. Thread-safe. */
public interface Scheduler {
  /** Far beyond any real wait, and small enough to add to the clock. */
  Duration LONGEST = Duration.ofDays(3650);

  long nanoTime();

  /** Runs a short task later, unless this scheduler has closed. Returns what cancels it. */
  Runnable schedule(Runnable task, long delayNanos);

  default void close() {}

  default long deadlineAfter(Duration timeout) {
    return nanoTime() + positiveNanos(timeout);
  }

  static long positiveNanos(Duration timeout) {
    if (timeout.isNegative() || timeout.isZero()) {
      throw new IllegalArgumentException("The timeout must be positive, not " + timeout);
    }
    return (timeout.compareTo(LONGEST) > 0 ? LONGEST : timeout).toNanos();
  }

  /** The system clock, with one thread that starts on first use. */
  static Scheduler onOwnThread() {
    Log log = Log.of(Scheduler.class);
    ScheduledThreadPoolExecutor timers =
        new ScheduledThreadPoolExecutor(
            1, new Threads("timer"), new ThreadPoolExecutor.DiscardPolicy());
    timers.setRemoveOnCancelPolicy(true);
    return new Scheduler() {
      @Override
      public long nanoTime() {
        return System.nanoTime();
      }

      @Override
      public Runnable schedule(Runnable task, long delayNanos) {
        ScheduledFuture<?> timer =
            timers.schedule(() -> log.guard(task), delayNanos, TimeUnit.NANOSECONDS);
        return () -> timer.cancel(false);
      }

      @Override
      public void close() {
        timers.shutdownNow();
      }
    };
  }
}
