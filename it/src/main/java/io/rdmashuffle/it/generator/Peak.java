package io.rdmashuffle.it.generator;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Watches a figure from a thread of its own, for as long as the JVM lives. Thread-safe. */
final class Peak {
  private final LongSupplier figure;
  private final AtomicLong highest = new AtomicLong();

  Peak(long pauseMillis, LongSupplier figure) {
    this.figure = figure;
    Thread watcher = new Thread(() -> watch(pauseMillis), "peak");
    watcher.setDaemon(true);
    watcher.start();
  }

  private void watch(long pauseMillis) {
    while (true) {
      try {
        highest.accumulateAndGet(figure.getAsLong(), Math::max);
      } catch (RuntimeException | OutOfMemoryError e) {
        // A job may use up the descriptors or the heap. Spark would end the JVM if this escaped.
        continue;
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pauseMillis));
    }
  }

  /** The highest since the last call. */
  long take() {
    return Math.max(figure.getAsLong(), highest.getAndSet(0));
  }
}
