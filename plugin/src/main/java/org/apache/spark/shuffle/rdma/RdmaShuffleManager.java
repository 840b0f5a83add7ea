package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.transport.Internal;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.rdma.monitor.Monitor;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/**
 * Spark's sort shuffle, whose reducers pull blocks by RDMA READ. Name this class in {@code
 * spark.shuffle.manager}. Spark creates it and calls it; programs may call {@link #counters}.
 */
public final class RdmaShuffleManager extends SortShuffleManager {
  /** Null when the plugin is switched off. */
  private final @Nullable Launcher launcher;

  private final @Nullable Monitor monitor;
  private final WriterChoice writerChoice;

  /** Throws IllegalArgumentException for a wrong setting, which stops the application. */
  @Internal
  public RdmaShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    boolean enabled = Settings.ENABLED.in(conf);
    if (enabled) {
      Settings.validate(conf);
    }
    writerChoice = new WriterChoice(conf, enabled);
    launcher = enabled ? new Launcher(conf, isDriver, this) : null;
    if (launcher != null && !isDriver) {
      // Off the first task's path, and in time for outputs that migrate here before any task.
      launcher.startInBackground();
    }
    monitor = launcher == null ? null : Monitor.start(conf, isDriver, this, new Observer(launcher));
  }

  /**
   * A snapshot of this executor's counters, by the names in docs/monitoring.md. It is empty where
   * no task runs, and when the plugin is switched off. Thread-safe.
   */
  public Map<String, Long> counters() {
    ExecutorShuffle shuffle = launcher == null ? null : launcher.awaitIfStarting();
    return shuffle == null ? new TreeMap<>() : shuffle.counters();
  }

  @Internal
  @Override
  public <K, V, C> ShuffleHandle registerShuffle(
      int shuffleId, ShuffleDependency<K, V, C> dependency) {
    return writerChoice.improve(super.registerShuffle(shuffleId, dependency), dependency);
  }

  @Internal
  @Override
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    ShuffleWriter<K, V> writer = super.getWriter(handle, mapId, context, metrics);
    ExecutorShuffle shuffle = launcher == null ? null : launcher.await();
    return shuffle == null
        ? writer
        : new PublishingWriter<>(writer, () -> shuffle.committed(handle, mapId, context));
  }

  @Internal
  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMapIndex,
      int endMapIndex,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    ExecutorShuffle shuffle = launcher == null ? null : launcher.await();
    ShuffleReadMetricsReporter reporter = metrics;
    if (shuffle != null) {
      ShuffleDependency<?, ?, ?> dependency = ((BaseShuffleHandle<?, ?, ?>) handle).dependency();
      if (shuffle.canRead(dependency)) {
        ReadRange range = new ReadRange(startMapIndex, endMapIndex, startPartition, endPartition);
        return new RdmaShuffleReader<>(shuffle, dependency, range, context, metrics);
      }
      reporter = shuffle.countingUnsupported(metrics);
    }
    return super.getReader(
        handle, startMapIndex, endMapIndex, startPartition, endPartition, context, reporter);
  }

  @Internal
  @Override
  public boolean unregisterShuffle(int shuffleId) {
    try {
      return super.unregisterShuffle(shuffleId);
    } finally {
      ExecutorShuffle shuffle = launcher == null ? null : launcher.ifStarted();
      if (shuffle != null) {
        shuffle.removed(shuffleId);
      }
    }
  }

  @Internal
  @Override
  public void stop() {
    try {
      if (monitor != null) {
        monitor.stop();
      }
      if (launcher != null) {
        launcher.stop();
      }
    } finally {
      super.stop();
    }
  }
}
