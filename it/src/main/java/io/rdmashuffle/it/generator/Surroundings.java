package io.rdmashuffle.it.generator;

import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ServiceDaemon;
import io.rdmashuffle.it.jobs.ShuffleService;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.jspecify.annotations.Nullable;

/**
 * The services beside one side's cluster, which last as long as its driver, and what befalls them
 * during a job.
 */
final class Surroundings extends SparkListener {
  private static final long PAUSE_NANOS = 10_000_000;

  private final ShuffleService sparks = new ShuffleService();
  private final @Nullable ServiceDaemon ours;
  private final AtomicReference<@Nullable Runnable> afterNextStage = new AtomicReference<>();
  private volatile CompletableFuture<Void> disturbance = CompletableFuture.completedFuture(null);

  Surroundings(@Nullable Path pluginJar) throws IOException {
    ours =
        pluginJar == null
            ? null
            : new ServiceDaemon(
                pluginJar,
                "tcp",
                List.of(),
                "--driver-java-options",
                "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }

  void applyTo(SparkConf conf, Job job) {
    sparks.settings().forEach(conf::set);
    if (ours != null) {
      ours.settings().forEach(conf::set);
      conf.set("spark.shuffle.rdma.maxPinnedBytes", job.pinBudget());
    }
  }

  /** Runs the job, and has what it draws happen meanwhile. */
  Answer during(Job job, JavaSparkContext context, Supplier<Answer> run) {
    if (job.services() == Job.Services.OWNER_ENDS) {
      afterNextStage.set(() -> replaceAnIdleExecutor(context));
    } else if (job.services() == Job.Services.RESTART) {
      afterNextStage.set(this::restartOurs);
    }
    context.sc().addSparkListener(this);
    try {
      return run.get();
    } finally {
      context.sc().removeSparkListener(this);
      synchronized (this) {
        afterNextStage.set(null);
      }
      disturbance.join();
    }
  }

  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted event) {
    Runnable due =
        event.stageInfo().shuffleDepId().isDefined() ? afterNextStage.getAndSet(null) : null;
    if (due != null) {
      disturbance = CompletableFuture.runAsync(due, task -> new Thread(task).start());
    }
  }

  /** As dynamic allocation does. The loss of a running task would fail either side at random. */
  private static void replaceAnIdleExecutor(JavaSparkContext context) {
    ExecutorAllocationClient manager = (ExecutorAllocationClient) context.sc().schedulerBackend();
    for (; ; LockSupport.parkNanos(PAUSE_NANOS)) {
      for (String id : Executors.live(context)) {
        if (manager.killExecutor(id)) {
          manager.requestExecutors(Site.EXECUTORS);
          Executors.awaitReplacement(context, Set.of(id), Site.EXECUTORS);
          return;
        }
      }
    }
  }

  /**
   * Returns when the executors have found the new one, so that the next job may end one of them.
   */
  private void restartOurs() {
    try {
      if (ours != null) {
        ours.restart();
        while (ours.metric("executors") < Site.EXECUTORS) {
          LockSupport.parkNanos(PAUSE_NANOS);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  long unexpectedErrors() {
    return ours == null ? 0 : ours.metric("unexpected_errors_total");
  }
}
