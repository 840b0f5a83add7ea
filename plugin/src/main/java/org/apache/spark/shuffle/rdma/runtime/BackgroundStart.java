package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Polling;
import io.rdmashuffle.util.Threads;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.rdma.compat.Rethrow;
import org.jspecify.annotations.Nullable;

/**
 * Starts the executor's side once Spark is ready for it, on a thread that no killed task can
 * interrupt. Wherever it gives null, stock shuffle runs. Thread-safe.
 */
public final class BackgroundStart {
  private static final Log LOG = Log.of(BackgroundStart.class);

  private static final long START_DEADLINE_SECONDS = 120;

  private final SparkConf conf;
  private final boolean isDriver;
  private final Supplier<@Nullable IndexShuffleBlockResolver> resolver;
  private final Supplier<List<String>> missingInternals;
  private final CountDownLatch settled = new CountDownLatch(1);
  private volatile @Nullable ExecutorRuntime runtime;
  private Consumer<SparkEnv> onceSparkIsUp = env -> {};
  private boolean starting;
  private volatile boolean stopped;

  /** Both suppliers are called on the starting thread, once. With no resolver, nothing starts. */
  public BackgroundStart(
      SparkConf conf,
      boolean isDriver,
      Supplier<@Nullable IndexShuffleBlockResolver> resolver,
      Supplier<List<String>> missingInternals) {
    this.conf = conf;
    this.isDriver = isDriver;
    this.resolver = resolver;
    this.missingInternals = missingInternals;
  }

  /** Null until the block manager has registered. Spark ends an executor where it cannot. */
  public static @Nullable SparkEnv sparkIfUp() {
    SparkEnv env = SparkEnv.get();
    return env != null && env.blockManager().blockManagerId() != null ? env : null;
  }

  /** Call before starting. The action runs now if it can, and otherwise on the starting thread. */
  public void onceSparkIsUp(Consumer<SparkEnv> action) {
    SparkEnv env = sparkIfUp();
    if (env != null) {
      action.accept(env);
    } else {
      onceSparkIsUp = action;
    }
  }

  public synchronized void startInBackground() {
    if (!starting) {
      starting = true;
      new Threads("start").newThread(this::start).start();
    }
  }

  /** For a task, whose kill ends the wait. */
  public @Nullable ExecutorRuntime await() {
    if (settled.getCount() > 0) {
      startInBackground();
      try {
        if (!settled.await(START_DEADLINE_SECONDS, TimeUnit.SECONDS)) {
          // For good: an output that was committed unseen could leave a stale one in its place.
          LOG.warn("start", "Starting took too long, so stock shuffle runs. Run the doctor here.");
          stop();
        }
      } catch (InterruptedException killed) {
        throw Rethrow.unchecked(killed);
      }
    }
    return runtime;
  }

  public @Nullable ExecutorRuntime awaitIfStarting() {
    synchronized (this) {
      if (!starting) {
        return null;
      }
    }
    return await();
  }

  /** Whether it has started, or never will. */
  public boolean hasSettled() {
    return settled.getCount() == 0;
  }

  public @Nullable ExecutorRuntime ifStarted() {
    return runtime;
  }

  public void stop() {
    ExecutorRuntime running;
    synchronized (this) {
      stopped = true;
      running = runtime;
      runtime = null;
    }
    settled.countDown();
    if (running != null) {
      running.close();
    }
  }

  private void start() {
    try {
      List<String> differences = missingInternals.get();
      if (!differences.isEmpty()) {
        warnOfInternals(differences);
        return;
      }
      SparkEnv env = Polling.until(BackgroundStart::sparkIfUp, () -> stopped);
      if (env == null || Polling.until(env::shuffleManager, () -> stopped) == null) {
        return;
      }
      onceSparkIsUp.accept(env);
      IndexShuffleBlockResolver files = resolver.get();
      if (files != null) {
        keep(new ExecutorRuntime(conf, env, files, isDriver));
      }
    } catch (LinkageError e) {
      warnOfInternals(e);
    } catch (InterruptedException | RuntimeException e) {
      LOG.bug("RDMA Shuffle cannot start, so stock shuffle runs", e);
    } finally {
      settled.countDown();
    }
  }

  private static void warnOfInternals(Object difference) {
    LOG.warn(
        "internals",
        ("This Spark's internals differ from those that RDMA Shuffle relies on, so stock shuffle"
                + " runs. Use a Spark version that docs/compatibility.md lists. Missing: %s")
            .formatted(difference));
  }

  private void keep(ExecutorRuntime started) {
    synchronized (this) {
      if (!stopped) {
        runtime = started;
        return;
      }
    }
    started.close();
  }
}
