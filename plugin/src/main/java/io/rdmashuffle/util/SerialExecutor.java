package io.rdmashuffle.util;

import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Runs steps one at a time, in order, on whichever thread finds it idle. That spares a hand-over,
 * so steps must never block. A thread runs a bounded number of them, and then leaves the rest to a
 * thread that has nothing else to do. Thread-safe.
 */
public final class SerialExecutor implements Executor {
  static final int MAX_STEPS_IN_A_TURN = 64;
  private static final Log LOG = Log.of(SerialExecutor.class);

  private final Executor relief;
  private final Queue<Runnable> steps = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unfinished = new AtomicInteger();

  /** Not volatile: a thread only asks whether it is the runner, and sees its own writes. */
  private @Nullable Thread runner;

  /** {@code relief} takes over after a full turn. */
  public SerialExecutor(Executor relief) {
    this.relief = relief;
  }

  @Override
  public void execute(Runnable step) {
    steps.add(step);
    if (unfinished.getAndIncrement() == 0) {
      takeTurn();
    }
  }

  private void takeTurn() {
    for (int done = 1; ; done++) {
      runner = Thread.currentThread();
      LOG.guard(steps.remove());
      runner = null;
      if (unfinished.decrementAndGet() == 0 || (done % MAX_STEPS_IN_A_TURN == 0 && isRelieved())) {
        return;
      }
    }
  }

  /** False once the relief has stopped, or if no thread can be started. Some thread must go on. */
  private boolean isRelieved() {
    try {
      relief.execute(this::takeTurn);
      return true;
    } catch (RejectedExecutionException | OutOfMemoryError e) {
      return false;
    }
  }

  /** For assertions in code whose state is confined to this executor. */
  public boolean isCurrent() {
    return Thread.currentThread().equals(runner);
  }

  /** A future with the same outcome, whose dependants run here. */
  public <T> CompletableFuture<T> adopt(CompletableFuture<T> foreign) {
    CompletableFuture<T> ours = new CompletableFuture<>();
    foreign.whenComplete((value, thrown) -> execute(() -> Futures.settle(ours, value, thrown)));
    return ours;
  }
}
