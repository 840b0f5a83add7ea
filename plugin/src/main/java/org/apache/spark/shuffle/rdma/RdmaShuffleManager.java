package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.transport.Internal;
import io.rdmashuffle.util.Log;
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
import org.apache.spark.shuffle.rdma.client.RdmaBlockStoreClient;
import org.apache.spark.shuffle.rdma.compat.ExecutorClassPath;
import org.apache.spark.shuffle.rdma.compat.SparkInternals;
import org.apache.spark.shuffle.rdma.entry.DriverSide;
import org.apache.spark.shuffle.rdma.monitor.live.Monitor;
import org.apache.spark.shuffle.rdma.read.RdmaShuffleReader;
import org.apache.spark.shuffle.rdma.read.ReadRange;
import org.apache.spark.shuffle.rdma.runtime.BackgroundStart;
import org.apache.spark.shuffle.rdma.runtime.ExecutorRuntime;
import org.apache.spark.shuffle.rdma.settings.EntryChoice;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.sort.SortedRuns;
import org.apache.spark.shuffle.rdma.write.PartitionedWriter;
import org.apache.spark.shuffle.rdma.write.PublishingWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/**
 * Spark's sort shuffle, whose reducers pull blocks by RDMA READ. Name this class in {@code
 * spark.shuffle.manager}. Spark creates it and calls it; programs may call {@link #counters}.
 */
public final class RdmaShuffleManager extends SortShuffleManager {
  private static final Log LOG = Log.of(RdmaShuffleManager.class);

  /** Null when the plugin is switched off. */
  private final @Nullable BackgroundStart start;

  private final @Nullable Monitor monitor;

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

      EntryChoice.warnOfNativeEngines(conf);
    }

    start =
        enabled
            ? new BackgroundStart(
                conf, isDriver, this::shuffleBlockResolver, RdmaShuffleManager::missingInternals)
            : null;
    monitor =
        start == null
            ? null
            : isDriver
                ? DriverSide.start(conf, context -> equals(context.env().shuffleManager()), start)
                : startExecutor(conf, start);
  }

  private static Monitor startExecutor(SparkConf conf, BackgroundStart start) {
    start.onceSparkIsUp(
        env -> {
          // For readers that never ask the manager, such as that of Delta's optimized write.
          try {
            RdmaBlockStoreClient.install(env.blockManager(), start, conf);
          } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            LOG.warn(
                "client",
                "This Spark's internals differ, so readers other than the plugin's use Spark's own transfer: "
                    + e);
          }
        });
    // Off the first task's path, and in time for outputs that migrate here before any task.
    start.startInBackground();
    return Monitor.ofExecutor(conf, start);
  }

  private static List<String> missingInternals() {
    return SparkInternals.differences(
        RdmaShuffleManager.class,
        List.of(
            ExecutorRuntime.class,
            RdmaShuffleReader.class,
            RdmaBlockStoreClient.class,
            PublishingWriter.class,
            PartitionedWriter.class,
            SortedRuns.class));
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
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    ExecutorRuntime runtime = start == null ? null : start.await();
    if (runtime == null) {
      return super.getWriter(handle, mapId, context, metrics);
    }
    BaseShuffleHandle<?, ?, ?> known = (BaseShuffleHandle<?, ?, ?>) handle;
    PartitionedWriter<K, V> own =
        PartitionedWriter.ifSuitable(runtime.writeServices, known, mapId, context, metrics);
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
    ShuffleDependency<?, ?, ?> dependency = ((BaseShuffleHandle<?, ?, ?>) handle).dependency();
    if (runtime == null || !runtime.canRead(dependency)) {
      return super.getReader(
          handle, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics);
    }
    ReadRange range = new ReadRange(startMapIndex, endMapIndex, startPartition, endPartition);
    return new RdmaShuffleReader<>(runtime.readServices, dependency, range, context, metrics);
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
