package io.rdmashuffle.util;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** Pauses and deadlines that fire on a serial executor. */
public record SerialTimers(SerialExecutor serial, Scheduler scheduler) {
  public long nanoTime() {
    return scheduler.nanoTime();
  }

  public void after(long nanos, Runnable step) {
    scheduler.schedule(() -> serial.execute(step), nanos);
  }

  /** Fails one of the serial executor's futures unless it completes in time. */
  public <T> CompletableFuture<T> within(
      Duration timeout, String what, CompletableFuture<T> future) {
    Runnable expire =
        () ->
            future.completeExceptionally(
                new TimeoutException(what + " took over " + timeout.toMillis() + " ms"));
    Runnable cancel = scheduler.schedule(() -> serial.execute(expire), timeout.toNanos());
    return future.whenComplete((value, thrown) -> cancel.run());
  }
}
