package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.transport.Internal;
import java.time.Duration;
import java.util.List;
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
import org.apache.spark.shuffle.rdma.client.EntryChoice;
import org.apache.spark.shuffle.rdma.compat.ExecutorClassPath;
import org.apache.spark.shuffle.rdma.compat.SparkInternals;
import org.apache.spark.shuffle.rdma.monitor.Monitor;
import org.apache.spark.shuffle.rdma.read.CountingReporter;
import org.apache.spark.shuffle.rdma.read.RdmaShuffleReader;
import org.apache.spark.shuffle.rdma.read.ReadRange;
import org.apache.spark.shuffle.rdma.runtime.BackgroundStart;
import org.apache.spark.shuffle.rdma.runtime.ExecutorRuntime;
import org.apache.spark.shuffle.rdma.runtime.RuntimeObserver;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.UnknownKeys;
import org.apache.spark.shuffle.rdma.sort.RecordSorter;
import org.apache.spark.shuffle.rdma.ui.ShuffleTab;
import org.apache.spark.shuffle.rdma.write.PartitionedWriter;
import org.apache.spark.shuffle.rdma.write.PublishingWriter;
import org.apache.spark.shuffle.rdma.write.WriterChoice;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/**
 * Spark's sort shuffle, whose reducers pull blocks by RDMA READ. Name this class in {@code
 * spark.shuffle.manager}. Spark creates it and calls it; programs may call {@link #counters}.
 */
public final class RdmaShuffleManager extends SortShuffleManager {
  /** Null when the plugin is switched off. */
  private final @Nullable BackgroundStart start;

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
    if (isDriver) {
      enabled &= ExecutorClassPath.reachesExecutors(conf, !enabled || Settings.FALLBACK.in(conf));
    }
    if (enabled && isDriver) {
      UnknownKeys.warn(conf);
      EntryChoice.warnOfNativeEngines(conf);
    }
    writerChoice = new WriterChoice(conf, enabled);
    start =
        enabled
            ? new BackgroundStart(
                conf, isDriver, this::shuffleBlockResolver, RdmaShuffleManager::missingInternals)
            : null;
    if (start != null && !isDriver) {
      // Off the first task's path, and in time for outputs that migrate here before any task.
      start.startInBackground();
    }
    monitor = start == null ? null : startMonitor(conf, isDriver, new RuntimeObserver(start));
  }

  private Monitor startMonitor(SparkConf conf, boolean isDriver, RuntimeObserver observed) {
    Duration interval = Settings.REPORT_INTERVAL.in(conf);
    return isDriver
        ? Monitor.ofDriver(
            interval,
            context -> equals(context.env().shuffleManager()),
            observed,
            ShuffleTab::attach)
        : Monitor.ofExecutor(conf, interval, observed);
  }

  private static List<String> missingInternals() {
    return SparkInternals.differences(
        RdmaShuffleManager.class,
        List.of(
            ExecutorRuntime.class,
            RdmaShuffleReader.class,
            CountingReporter.class,
            PublishingWriter.class,
            PartitionedWriter.class,
            RecordSorter.class));
  }

  /**
   * A snapshot of this executor's counters, by the names in docs/monitoring.md. It is empty where
   * no task runs, and when the plugin is switched off. Thread-safe.
   */
  public Map<String, Long> counters() {
    ExecutorRuntime runtime = start == null ? null : start.awaitIfStarting();
    return runtime == null ? new TreeMap<>() : runtime.counters();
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
    ExecutorRuntime runtime = start == null ? null : start.await();
    if (runtime == null) {
      return super.getWriter(handle, mapId, context, metrics);
    }
    BaseShuffleHandle<?, ?, ?> known = (BaseShuffleHandle<?, ?, ?>) handle;
    PartitionedWriter<K, V> own =
        PartitionedWriter.ifSuitable(runtime.writeServices(), known, mapId, context, metrics);
    if (own == null) {
      return new PublishingWriter<>(
          super.getWriter(handle, mapId, context, metrics),
          () -> runtime.committed(handle, mapId, context, null));
    }
    // Spark deletes only the outputs that it has made a writer for. This kind costs nothing unused.
    super.getWriter(
        new BaseShuffleHandle<>(handle.shuffleId(), known.dependency()), mapId, context, metrics);
    return new PublishingWriter<>(
        own, () -> runtime.committed(handle, mapId, context, own.index()));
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
    ExecutorRuntime runtime = start == null ? null : start.await();
    ShuffleReadMetricsReporter reporter = metrics;
    if (runtime != null) {
      ShuffleDependency<?, ?, ?> dependency = ((BaseShuffleHandle<?, ?, ?>) handle).dependency();
      if (runtime.canRead(dependency)) {
        ReadRange range = new ReadRange(startMapIndex, endMapIndex, startPartition, endPartition);
        return new RdmaShuffleReader<>(runtime.readServices(), dependency, range, context, metrics);
      }
      reporter =
          CountingReporter.ofUnsupported(metrics, runtime.readServices().countersOf(context));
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
      ExecutorRuntime runtime = start == null ? null : start.ifStarted();
      if (runtime != null) {
        runtime.removed(shuffleId);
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
      if (start != null) {
        start.stop();
      }
    } finally {
      super.stop();
    }
  }
}
