package io.rdmashuffle.util;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Lets a fixed number of asynchronous jobs run at once, and the rest wait their turn. It is
 * confined to a serial executor.
 */
public final class AsyncSemaphore {
  private final SerialExecutor serial;
  private final ArrayDeque<CompletableFuture<Void>> waiting = new ArrayDeque<>();
  private int free;

  public AsyncSemaphore(SerialExecutor serial, int width) {
    this.serial = serial;
    this.free = width;
  }

  public <T> CompletableFuture<T> pass(Supplier<CompletableFuture<T>> job) {
    assert serial.isCurrent();
    CompletableFuture<Void> turn = new CompletableFuture<>();
    if (free > 0) {
      free--;
      turn.complete(null);
    } else {
      waiting.add(turn);
    }
    return turn.thenCompose(unused -> job.get()).whenComplete((value, thrown) -> leave());
  }

  private void leave() {
    CompletableFuture<Void> next = waiting.poll();
    if (next == null) {
      free++;
    } else {
      // Not at once: a long queue of jobs that fail at once would overflow the stack.
      serial.execute(() -> next.complete(null));
    }
  }
}
