package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.spi.Log;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks one at a time, in order, on whichever thread finds it idle. That spares a thread and a
 * hand-over, so tasks must never block. Thread-safe.
 */
final class Serial implements Executor {
  private static final Log LOG = Log.of(Serial.class);

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unfinished = new AtomicInteger();

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    if (unfinished.getAndIncrement() == 0) {
      do {
        LOG.guard(tasks.remove());
      } while (unfinished.decrementAndGet() > 0);
    }
  }

  /** A future with the same outcome, whose dependants run here. */
  <T> CompletableFuture<T> adopt(CompletableFuture<T> foreign) {
    CompletableFuture<T> ours = new CompletableFuture<>();
    foreign.whenComplete((value, thrown) -> execute(() -> settle(ours, value, thrown)));
    return ours;
  }

  static <T> void settle(CompletableFuture<T> future, T value, @Nullable Throwable thrown) {
    if (thrown == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(unwrap(thrown));
    }
  }

  static Throwable unwrap(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return thrown instanceof CompletionException && cause != null ? cause : thrown;
  }
}
