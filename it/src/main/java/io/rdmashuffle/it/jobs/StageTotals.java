package io.rdmashuffle.it.jobs;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;

/** Spark's own account of the stages that have run. Thread-safe. */
public final class StageTotals extends SparkListener {
  private static final long DEADLINE_MILLIS = 120_000;

  private final SparkContext context;
  private final AtomicLong reduceMillis = new AtomicLong();
  private final AtomicLong remoteBytes = new AtomicLong();
  private final AtomicLong taskCpuNanos = new AtomicLong();
  private final AtomicLong spilledBytes = new AtomicLong();
  private final AtomicLong peakTaskBytes = new AtomicLong();

  /**
   * Sums over stages. Stages that overlap are each counted in full.
   *
   * @param reduceMillis of the stages that read a shuffle
   * @param taskCpuNanos of the tasks' own threads, in all stages
   * @param peakTaskBytes the most execution memory that any one task held
   */
  public record Reading(
      long reduceMillis,
      long remoteBytes,
      long taskCpuNanos,
      long spilledBytes,
      long peakTaskBytes) {}

  private StageTotals(SparkContext context) {
    this.context = context;
  }

  public static StageTotals attachTo(SparkContext context) {
    StageTotals totals = new StageTotals(context);
    context.addSparkListener(totals);
    return totals;
  }

  /** The totals since the last call, including every job that has returned. */
  public Reading take() throws TimeoutException {
    context.listenerBus().waitUntilEmpty(DEADLINE_MILLIS);
    return new Reading(
        reduceMillis.getAndSet(0),
        remoteBytes.getAndSet(0),
        taskCpuNanos.getAndSet(0),
        spilledBytes.getAndSet(0),
        peakTaskBytes.getAndSet(0));
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    if (event.taskMetrics() != null) {
      peakTaskBytes.accumulateAndGet(event.taskMetrics().peakExecutionMemory(), Math::max);
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    StageInfo stage = event.stageInfo();
    taskCpuNanos.addAndGet(stage.taskMetrics().executorCpuTime());
    spilledBytes.addAndGet(stage.taskMetrics().diskBytesSpilled());
    ShuffleReadMetrics read = stage.taskMetrics().shuffleReadMetrics();
    if (read.totalBlocksFetched() > 0) {
      reduceMillis.addAndGet(
          (Long) stage.completionTime().get() - (Long) stage.submissionTime().get());
      remoteBytes.addAndGet(read.remoteBytesRead());
    }
  }
}
