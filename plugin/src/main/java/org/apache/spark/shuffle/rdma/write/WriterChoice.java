package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.util.Log;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/** Picks Spark's serialized writer over its bypass writer, which opens a file per partition. */
public final class WriterChoice {
  private static final Log LOG = Log.of(WriterChoice.class);

  /** With fewer, the files cost less than the serialized writer's copy of every record. */
  private static final int MIN_PARTITIONS = 8;

  private final boolean prefersSerialized;

  public WriterChoice(SparkConf conf, boolean enabled) {
    prefersSerialized =
        enabled
            && Settings.PREFER_SERIALIZED_WRITER.in(conf)
            && !conf.contains("spark.shuffle.sort.bypassMergeThreshold");
  }

  @SuppressWarnings({"rawtypes", "unchecked"})
  public ShuffleHandle improve(ShuffleHandle sparks, ShuffleDependency<?, ?, ?> dependency) {
    try {
      return prefersSerialized
              && sparks instanceof BypassMergeSortShuffleHandle
              && dependency.partitioner().numPartitions() >= MIN_PARTITIONS
              && SortShuffleManager.canUseSerializedShuffle(dependency)
          ? new SerializedShuffleHandle(sparks.shuffleId(), dependency)
          : sparks;
    } catch (LinkageError e) {
      LOG.warn("writer", "This Spark's internals differ, so it chooses its own writer: " + e);
      return sparks;
    }
  }
}
