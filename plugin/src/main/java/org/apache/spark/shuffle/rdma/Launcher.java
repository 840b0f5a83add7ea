package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.transport.spi.Log;
import io.rdmashuffle.transport.spi.Threads;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Starts the executor's side once Spark is ready for it, on a thread that no killed task can
 * interrupt. Wherever it gives null, stock shuffle runs. Thread-safe.
 */
final class Launcher {
  private static final Log LOG = Log.of(Launcher.class);
  private static final long POLL_MILLIS = 20;
  private static final long START_DEADLINE_SECONDS = 120;

  private final SparkConf conf;
  private final boolean isDriver;
  private final SortShuffleManager manager;
  private final CountDownLatch settled = new CountDownLatch(1);
  private volatile @Nullable ExecutorShuffle shuffle;
  private boolean starting;
  private volatile boolean stopped;

  Launcher(SparkConf conf, boolean isDriver, SortShuffleManager manager) {
    this.conf = conf;
    this.isDriver = isDriver;
    this.manager = manager;
  }

  synchronized void startInBackground() {
    if (!starting) {
      starting = true;
      new Threads("start").newThread(this::start).start();
    }
  }

  /** For a task, whose kill ends the wait. */
  @Nullable ExecutorShuffle await() {
    if (settled.getCount() > 0) {
      startInBackground();
      try {
        if (!settled.await(START_DEADLINE_SECONDS, TimeUnit.SECONDS)) {
          // For good: an output that was committed unseen could leave a stale one in its place.
          LOG.warn("start", "Starting took too long, so stock shuffle runs. Run the doctor here.");
          stop();
        }
      } catch (InterruptedException killed) {
        Platform.throwException(killed);
      }
    }
    return shuffle;
  }

  @Nullable ExecutorShuffle awaitIfStarting() {
    synchronized (this) {
      if (!starting) {
        return null;
      }
    }
    return await();
  }

  @Nullable ExecutorShuffle ifStarted() {
    return shuffle;
  }

  void stop() {
    ExecutorShuffle running;
    synchronized (this) {
      stopped = true;
      running = shuffle;
      shuffle = null;
    }
    settled.countDown();
    if (running != null) {
      running.close();
    }
  }

  private void start() {
    try {
      List<String> differences = SparkInternals.differences();
      if (!differences.isEmpty()) {
        warnOfInternals(differences);
        return;
      }
      SparkEnv env = awaitBlockManager();
      if (env != null) {
        keep(new ExecutorShuffle(conf, env, manager.shuffleBlockResolver(), isDriver));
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

  private @Nullable SparkEnv awaitBlockManager() throws InterruptedException {
    while (!stopped) {
      SparkEnv env = SparkEnv.get();
      if (env != null && env.blockManager().blockManagerId() != null) {
        return env;
      }
      // Spark ends an executor that cannot register, which is this wait's deadline.
      Thread.sleep(POLL_MILLIS);
    }
    return null;
  }

  private void keep(ExecutorShuffle started) {
    synchronized (this) {
      if (!stopped) {
        shuffle = started;
        return;
      }
    }
    started.close();
  }
}
