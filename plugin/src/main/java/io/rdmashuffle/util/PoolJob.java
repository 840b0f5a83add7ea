package io.rdmashuffle.util;

import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** Hands work to a pool, and says so if no thread can be started for it. */
public final class PoolJob {
  private static final Log LOG = Log.of(PoolJob.class);

  private PoolJob() {}

  /** Returns false if the job will never run. */
  public static boolean start(Executor pool, Runnable job) {
    // A pool may have queued the job before it throws.
    AtomicBoolean claimed = new AtomicBoolean();
    try {
      pool.execute(
          () -> {
            if (claimed.compareAndSet(false, true)) {
              job.run();
            }
          });
      return true;
    } catch (RejectedExecutionException | OutOfMemoryError e) {
      LOG.warn(
          "thread",
          "Cannot start a thread (%s). Check the limits on this user's processes.".formatted(e));
      return !claimed.compareAndSet(false, true);
    }
  }
}
