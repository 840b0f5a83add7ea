package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.FetchStats;
import java.io.InputStream;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.rdma.settings.Options;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.SystemClock;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.collection.Seq;

/** The fallback path: Spark's own iterator, with its limits, retries and diagnosis. Thread-safe. */
final class StockFetches {
  private final SparkEnv env;
  private final ShuffleFormat format;
  private final FetchStats stats;
  private final long maxBytesInFlight;
  private final int maxRequestsInFlight;
  private final int maxBlocksPerAddress;
  private final long maxInMemoryBytes;
  private final int maxAttemptsOnNettyOom;
  private final boolean detectsCorruption;
  private final boolean detectsWithExtraMemory;

  StockFetches(SparkConf conf, SparkEnv env, ShuffleFormat format, FetchStats stats) {
    this.env = env;
    this.format = format;
    this.stats = stats;
    maxBytesInFlight = Options.maxBytesInFlight(conf);
    maxRequestsInFlight = conf.getInt("spark.reducer.maxReqsInFlight", Integer.MAX_VALUE);
    maxBlocksPerAddress =
        conf.getInt("spark.reducer.maxBlocksInFlightPerAddress", Integer.MAX_VALUE);
    maxInMemoryBytes = Options.maxInMemoryBytes(conf);
    maxAttemptsOnNettyOom = conf.getInt("spark.shuffle.maxAttemptsOnNettyOOM", 10);
    detectsCorruption = conf.getBoolean("spark.shuffle.detectCorrupt", true);
    detectsWithExtraMemory = conf.getBoolean("spark.shuffle.detectCorrupt.useExtraMemory", false);
  }

  /** Starts to fetch. The streams come decoded, and Spark frees them when the task ends. */
  Iterator<Tuple2<BlockId, InputStream>> start(
      List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> blocks,
      boolean inBatches,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    return new ShuffleBlockFetcherIterator(
            context,
            env.blockManager().blockStoreClient(),
            env.blockManager(),
            env.mapOutputTracker(),
            JavaConverters.asScalaIterator(blocks.iterator()),
            (id, in) -> env.serializerManager().wrapStream(id, in),
            maxBytesInFlight,
            maxRequestsInFlight,
            maxBlocksPerAddress,
            maxInMemoryBytes,
            maxAttemptsOnNettyOom,
            detectsCorruption,
            detectsWithExtraMemory,
            format.hasChecksums(),
            format.checksumAlgorithm(),
            counting(metrics, remoteBlocks -> {}),
            inBatches,
            new SystemClock())
        .toCompletionIterator();
  }

  /** Passes every call on, and counts blocks and bytes by path. */
  ShuffleReadMetricsReporter counting(ShuffleReadMetricsReporter metrics, LongConsumer onRemote) {
    return new CountingReporter(metrics, stats, onRemote);
  }
}
