package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * A device's thread. It runs other threads' tasks and polls, spins briefly while requests are in
 * flight, and otherwise sleeps. Methods that do not say "any thread" are for this thread.
 */
final class ProgressLoop {
  private static final Log LOG = Log.of(ProgressLoop.class);
  private static final long SPIN_NANOS = 50_000;
  private static final long DESCRIPTOR_CHECK_NANOS = 1_000_000;
  private static final long BUSY_TICK_NANOS = 100_000_000;
  private static final long IDLE_TICK_NANOS = 1_000_000_000;
  private static final long PAUSE_AFTER_ERROR_NANOS = 10_000_000;
  private static final long WAIT_SECONDS = 120;
  private static final int MAX_TASKS_AT_ONCE = 64;

  /** What the thread drives. */
  interface Work {
    /** Returns whether anything had completed. */
    boolean poll();

    boolean isInFlight();

    /** Returns false if one more poll must come first. */
    boolean prepareToSleep();

    /** Bit i is set if the i-th watched descriptor is readable. */
    void onReadable(int ready) throws IOException;

    void tick();

    /** The thread's last act. */
    void finish();
  }

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean sleeping = new AtomicBoolean();
  private final Work work;
  private final Thread thread;
  private int[] descriptors = {};
  private long nowNanos = System.nanoTime();
  private long lastWorkNanos = nowNanos;
  private long lastCheckNanos = nowNanos;
  private long nextTickNanos = nowNanos;

  // Written under the lock, so that no task is lost and nobody writes to a reused descriptor.
  private int wakeup = -1;
  private volatile boolean stopping;

  ProgressLoop(String device, Work work) {
    this.work = work;
    this.thread = new Threads("verbs-" + device).newThread(this::run);
  }

  /** The opening thread. */
  synchronized void start(int... watched) throws IOException {
    wakeup = NativeHelpers.createWakeup();
    watch(watched);
    try {
      thread.start();
    } catch (OutOfMemoryError e) {
      closeWakeup();
      throw new IOException("Cannot start a thread. Raise the limit on processes (ulimit -u).", e);
    }
  }

  void watch(int... watched) {
    descriptors = Arrays.copyOf(watched, watched.length + 1);
    descriptors[watched.length] = wakeup;
  }

  /** Any thread. The task may be dropped if the loop is stopping. */
  void execute(Runnable task) {
    if (!stopping) {
      tasks.add(task);
      wake();
    }
  }

  /** Any thread. Returns false, or else the task is sure to run. */
  synchronized boolean offer(Runnable task) {
    execute(task);
    return !stopping;
  }

  /** Any thread. Returns whether the task ran. An interrupt is kept for later. */
  boolean runAndWait(Runnable task) {
    if (Thread.currentThread() == thread) {
      task.run();
      return true;
    }
    CompletableFuture<Boolean> ran = new CompletableFuture<>();
    Runnable guarded =
        () -> {
          LOG.guard(task);
          ran.complete(true);
        };
    return offer(guarded) && waitFor(ran);
  }

  /** Any thread. Runs the waiting tasks and ends the thread. Twice is harmless. */
  void stop() {
    synchronized (this) {
      stopping = true;
    }
    wake();
    boolean interrupted = Thread.interrupted();
    try {
      if (Thread.currentThread() != thread) {
        thread.join(TimeUnit.SECONDS.toMillis(WAIT_SECONDS));
      }
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  void tickSoon() {
    tickBy(nowNanos + BUSY_TICK_NANOS);
  }

  void tickBy(long deadlineNanos) {
    if (deadlineNanos - nextTickNanos < 0) {
      nextTickNanos = deadlineNanos;
    }
  }

  private boolean waitFor(CompletableFuture<Boolean> ran) {
    long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(WAIT_SECONDS);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return ran.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
          interrupted = true;
        } catch (ExecutionException | TimeoutException e) {
          LOG.warn(
              "stuck", thread.getName() + " is stuck, in a callback or in the device's driver");
          return false;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void wake() {
    if (sleeping.get() && sleeping.compareAndSet(true, false)) {
      synchronized (this) {
        if (wakeup >= 0) {
          NativeHelpers.wake(wakeup);
        }
      }
    }
  }

  private synchronized void closeWakeup() {
    NativeHelpers.closeWakeup(wakeup);
    wakeup = -1;
  }

  private void run() {
    while (!stopping) {
      try {
        step();
      } catch (IOException e) {
        LOG.warn("loop", thread.getName() + ": " + e.getMessage());
        LockSupport.parkNanos(PAUSE_AFTER_ERROR_NANOS);
      } catch (RuntimeException | Error e) {
        LOG.bug("Unexpected error in " + thread.getName(), e);
        LockSupport.parkNanos(PAUSE_AFTER_ERROR_NANOS);
      }
    }
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      LOG.guard(task);
    }
    LOG.guard(work::finish);
    closeWakeup();
  }

  private void step() throws IOException {
    boolean worked = runTasks();
    worked |= work.poll();
    nowNanos = System.nanoTime();
    if (nowNanos - nextTickNanos >= 0) {
      nextTickNanos = nowNanos + IDLE_TICK_NANOS;
      work.tick();
    } else if (worked) {
      lastWorkNanos = nowNanos;
      if (nowNanos - lastCheckNanos > DESCRIPTOR_CHECK_NANOS) {
        checkDescriptors(0);
      }
    } else if (work.isInFlight() && nowNanos - lastWorkNanos < SPIN_NANOS) {
      Thread.onSpinWait();
    } else if (work.prepareToSleep()) {
      sleeping.set(true);
      long millis = TimeUnit.NANOSECONDS.toMillis(nextTickNanos - nowNanos) + 1;
      checkDescriptors(tasks.isEmpty() && !stopping ? (int) millis : 0);
    }
  }

  private boolean runTasks() {
    for (int count = 0; count < MAX_TASKS_AT_ONCE; count++) {
      Runnable task = tasks.poll();
      if (task == null) {
        return count > 0;
      }
      LOG.guard(task);
    }
    return true;
  }

  private void checkDescriptors(int timeoutMillis) throws IOException {
    int ready;
    try {
      ready = NativeHelpers.awaitReadable(descriptors, timeoutMillis);
    } finally {
      sleeping.set(false);
    }
    nowNanos = System.nanoTime();
    lastCheckNanos = nowNanos;
    int wakeupBit = 1 << (descriptors.length - 1);
    if ((ready & wakeupBit) != 0) {
      NativeHelpers.clearWakeup(wakeup);
    }
    if ((ready & ~wakeupBit) != 0) {
      work.onReadable(ready & ~wakeupBit);
    }
  }
}
