package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.Cause;
import io.rdmashuffle.fetch.FetchStats;
import io.rdmashuffle.fetch.Unavailable;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.Version;
import io.rdmashuffle.transport.spi.Log;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.rdma.settings.HostLimits;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.jspecify.annotations.Nullable;

/** Everything that one executor's tasks share. Thread-safe. */
final class ExecutorShuffle implements AutoCloseable {
  private static final Log LOG = Log.of(ExecutorShuffle.class);
  private static final String LOCAL_DISK_IO =
      "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";
  private static final List<String> NETWORK_ENCRYPTION =
      List.of(
          "spark.network.crypto.enabled",
          "spark.authenticate.enableSaslEncryption",
          "spark.ssl.rpc.enabled");

  final SparkEnv env;
  final ShuffleFormat format;
  final FetchStats stats = new FetchStats();
  final LocalOutputs outputs;
  final StockFetches stockFetches;
  final boolean fallbackEnabled;
  final boolean detectsCorruption;

  /** Null if no transport runs here. */
  final @Nullable Network network;

  /** Why remote blocks cannot move, if there is no network. */
  final Unavailable whyNoNetwork;

  private final boolean hasSparksFiles;

  /** A driver runs tasks only in local mode, where there are no peers. */
  ExecutorShuffle(
      SparkConf conf, SparkEnv env, IndexShuffleBlockResolver resolver, boolean isDriver) {
    HostLimits limits = HostLimits.ofThisProcess();
    this.env = env;
    this.format = new ShuffleFormat(conf);
    this.outputs =
        new LocalOutputs(
            resolver, env.blockManager(), format, limits, Settings.CONNECT_TIMEOUT.in(conf));
    this.stockFetches = new StockFetches(conf, env, format, stats);
    this.fallbackEnabled = Settings.FALLBACK.in(conf);
    this.detectsCorruption = conf.getBoolean("spark.shuffle.detectCorrupt", true);
    String unsupported = whyUnsupported(conf);
    this.hasSparksFiles = unsupported == null;

    Network opened = null;
    Unavailable why = new Unavailable(Cause.NO_TRANSPORT, "Local mode has no peers.");
    if (!isDriver) {
      try {
        if (unsupported != null) {
          throw new Unavailable(Cause.UNSUPPORTED, unsupported);
        }
        requireNoClearText(conf);
        opened =
            Network.open(
                new Network.Parts(conf, env.blockManager(), format, limits, outputs, stats));
        RecordExchange.publish(resolver, opened.record);
        opened.logStart();
      } catch (IOException e) {
        if (opened != null) {
          opened.close();
          opened = null;
        }
        why = announceAbsence(resolver, e);
      }
    }
    this.network = opened;
    this.whyNoNetwork = why;
  }

  private @Nullable String whyUnsupported(SparkConf conf) {
    if (!conf.get("spark.shuffle.sort.io.plugin.class", LOCAL_DISK_IO).equals(LOCAL_DISK_IO)) {
      return "spark.shuffle.sort.io.plugin.class keeps shuffle files its own way. Unset it.";
    }
    // A migrated output could replace a registered one of the same id, unseen.
    if (format.reusesMapIds()
        && conf.getBoolean("spark.storage.decommission.enabled", false)
        && conf.getBoolean("spark.storage.decommission.shuffleBlocks.enabled", true)) {
      return "Shuffle blocks may migrate under spark.shuffle.useOldFetchProtocol. Unset that.";
    }
    return null;
  }

  private void requireNoClearText(SparkConf conf) throws Unavailable {
    for (String key : NETWORK_ENCRYPTION) {
      if (conf.getBoolean(key, false) && !format.isEncrypted()) {
        throw new Unavailable(
            Cause.ENCRYPTION,
            key
                + " is on, and RDMA would send shuffle bytes in the clear. Set"
                + " spark.io.encryption.enabled=true, which encrypts the shuffle files themselves.");
      }
    }
  }

  private Unavailable announceAbsence(IndexShuffleBlockResolver resolver, IOException cause) {
    String reason = String.valueOf(cause.getMessage());
    LOG.warn(
        "absent",
        "RDMA Shuffle %s is not in use on this executor, so %s. %s"
            .formatted(
                Version.get(),
                fallbackEnabled || !hasSparksFiles
                    ? "Spark's own transfer moves its blocks"
                    : "remote fetches will fail, since the fallback is switched off",
                reason));
    try {
      RecordExchange.publish(resolver, new EndpointRecord.Absent(env.executorId(), reason));
    } catch (IOException e) {
      LOG.debug("Peers will not learn why: " + e);
    }
    return cause instanceof Unavailable known ? known : new Unavailable(Cause.NO_TRANSPORT, reason);
  }

  /** Push-merged shuffles have blocks of other kinds, which only Spark's reader knows. */
  boolean canRead(ShuffleDependency<?, ?, ?> dependency) {
    return hasSparksFiles && !dependency.isShuffleMergeFinalizedMarked();
  }

  /** Counts what Spark's reader moves of a shuffle that ours cannot read. */
  ShuffleReadMetricsReporter countingUnsupported(ShuffleReadMetricsReporter metrics) {
    return stockFetches.counting(metrics, blocks -> stats.addFallback(Cause.UNSUPPORTED, blocks));
  }

  void committed(ShuffleHandle handle, long mapId, TaskContext task) {
    int shuffleId = handle.shuffleId();
    outputs.staleChecksums.noteCommit(handle, mapId, task);
    if (network == null) {
      outputs.cache().forget(outputs.own(), shuffleId, mapId);
    } else {
      // The output is safe on disk, and can be staged whatever goes wrong here.
      LOG.guard(() -> network.server.publish(shuffleId, mapId, task.stageId()));
    }
  }

  void removed(int shuffleId) {
    outputs.staleChecksums.forget(shuffleId);
    if (network == null) {
      outputs.cache().forget(shuffleId);
    } else {
      network.server.remove(shuffleId);
      network.fetcher.forget(shuffleId);
    }
  }

  Map<String, Long> counters() {
    Map<String, Long> counters = new TreeMap<>();
    stats.addCountersTo(counters);
    counters.put("openFiles", (long) outputs.cache().openFiles());
    counters.put("unexpectedErrors", Log.bugs());
    if (network != null) {
      network.server.addCountersTo(counters);
      network.fetcher.addCountersTo(counters);
    }
    return counters;
  }

  @Override
  public void close() {
    if (network != null) {
      network.close();
    }
    outputs.cache().close();
  }
}
