package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.Endpoint;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** What all parts of one executor's reducer share. */
record Context(
    Endpoint endpoint,
    Host host,
    FetchOptions options,
    FetchStats stats,
    Serial serial,
    BufferPool pool,
    AtomicInteger connections) {

  long nanoTime() {
    return endpoint.scheduler().nanoTime();
  }

  /** Completes, on the serial executor, after a pause. */
  CompletableFuture<Void> pause(long nanos) {
    CompletableFuture<Void> over = new CompletableFuture<>();
    endpoint.scheduler().schedule(() -> serial.execute(() -> over.complete(null)), nanos);
    return over;
  }

  /** Fails one of the serial executor's futures unless it completes in time. */
  <T> CompletableFuture<T> within(Duration timeout, String what, CompletableFuture<T> future) {
    Runnable expire =
        () ->
            future.completeExceptionally(
                new TimeoutException(what + " took over " + timeout.toMillis() + " ms"));
    Runnable cancel =
        endpoint.scheduler().schedule(() -> serial.execute(expire), timeout.toNanos());
    return future.whenComplete((value, thrown) -> cancel.run());
  }
}
