package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.counters.Counter;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.rdma.compat.MapStatuses;
import org.apache.spark.shuffle.rdma.decode.KnownSerializers;
import org.apache.spark.shuffle.rdma.decode.SqlRowFormat;
import org.apache.spark.shuffle.rdma.encode.FrameEncoder;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.jspecify.annotations.Nullable;

/**
 * Which writer a shuffle gets, how its records become bytes, and where those wait. It follows from
 * the settings and a few facts about the shuffle, so it can be asked where no task runs.
 */
public sealed interface WritePlan {
  /** Up to here, what we keep for each partition is no more than Spark's writer has in buffers. */
  int PARTITIONS_IN_ANY_HEAP = 20_000;

  /** A partition takes up to 300 bytes that nobody is charged for, which is 2% of this. */
  int TASK_HEAP_PER_PARTITION = 16 << 10;

  /** One of Spark's writers runs. The counter's meaning says why, in a sentence for a user. */
  record Sparks(Counter reason) implements WritePlan {}

  /** {@link PartitionedWriter} runs. */
  record Ours(Records records, Memory memory) implements WritePlan {}

  /** What a shuffle's serializer writes. It decides the appender. */
  enum Records {
    SQL_ROWS,
    KRYO,
    OTHER;

    static Records of(Serializer serializer) {
      if (!KnownSerializers.concatenates(serializer)) {
        return OTHER;
      }
      if (KnownSerializers.isSqlRows(serializer)) {
        return SqlRowFormat.of(serializer) == null ? OTHER : SQL_ROWS;
      }
      return KRYO;
    }
  }

  /** It is the kind that the replaced writer would have taken, so that no job misses it. */
  enum Memory {
    /** The heap that Spark's bypass writer would take for its buffers. */
    BYPASS_HEAP,
    EXECUTION_ON_HEAP,
    EXECUTION_OFF_HEAP,
    /** The records wait as objects in our combiner, and take execution memory as in Spark's. */
    COMBINER
  }

  /** The writer that Spark has chosen. */
  enum SparkWriter {
    BYPASS,
    SERIALIZED,
    /** Its sorting writer, which also combines. */
    COMBINING,
    /** Its sorting writer for another reason: the serializer, or an ordering of combined keys. */
    SORTING;

    static SparkWriter of(BaseShuffleHandle<?, ?, ?> handle) {
      if (handle instanceof BypassMergeSortShuffleHandle) {
        return BYPASS;
      }
      if (handle instanceof SerializedShuffleHandle) {
        return SERIALIZED;
      }
      ShuffleDependency<?, ?, ?> dependency = handle.dependency();
      return dependency.mapSideCombine() && dependency.keyOrdering().isEmpty()
          ? COMBINING
          : SORTING;
    }
  }

  /** What the plan needs to know of a shuffle. */
  record Shuffle(SparkWriter sparkWriter, Records records, int partitions, boolean isPushed) {
    public static Shuffle of(BaseShuffleHandle<?, ?, ?> handle, Serializer serializer) {
      ShuffleDependency<?, ?, ?> dependency = handle.dependency();
      return new Shuffle(
          SparkWriter.of(handle),
          Records.of(serializer),
          dependency.partitioner().numPartitions(),
          dependency.shuffleMergeAllowed());
    }
  }

  static WritePlan of(
      SparkSettings spark, ShuffleFormat format, long taskHeapBytes, Shuffle shuffle) {
    Counter why = whyNotUnder(spark, format);
    why = why != null ? why : whyNotFor(shuffle, taskHeapBytes, Settings.COMBINER.in(spark.conf()));
    if (why != null) {
      return new Sparks(why);
    }
    Memory execution =
        spark.usesOffHeapMemory() ? Memory.EXECUTION_OFF_HEAP : Memory.EXECUTION_ON_HEAP;
    return new Ours(
        shuffle.records,
        switch (shuffle.sparkWriter) {
          case BYPASS -> Memory.BYPASS_HEAP;
          case COMBINING -> Memory.COMBINER;
          case SERIALIZED, SORTING -> execution;
        });
  }

  private static @Nullable Counter whyNotUnder(SparkSettings spark, ShuffleFormat format) {
    if (!Settings.WRITER.in(spark.conf())) {
      return Counter.SPARK_WRITER_DISABLED;
    }
    if (format.hasUnknownCipher()) {
      return Counter.SPARK_WRITER_ENCRYPTION;
    }
    if (!FrameEncoder.supports(format, spark)) {
      return Counter.SPARK_WRITER_CODEC;
    }
    if (!spark.usesLocalDiskIo()) {
      return Counter.SPARK_WRITER_STORAGE;
    }
    return MapStatuses.arePossible() ? null : Counter.SPARK_WRITER_INTERNALS;
  }

  private static @Nullable Counter whyNotFor(
      Shuffle shuffle, long taskHeapBytes, boolean hasCombiner) {
    if (shuffle.isPushed) {
      return Counter.SPARK_WRITER_PUSH;
    }
    if (shuffle.sparkWriter == SparkWriter.COMBINING) {
      return hasCombiner ? null : Counter.SPARK_WRITER_COMBINES;
    }
    if (shuffle.records == Records.OTHER) {
      return Counter.SPARK_WRITER_SERIALIZER;
    }
    if (shuffle.partitions
        > Math.max(PARTITIONS_IN_ANY_HEAP, taskHeapBytes / TASK_HEAP_PER_PARTITION)) {
      return Counter.SPARK_WRITER_PARTITIONS;
    }
    return shuffle.sparkWriter == SparkWriter.SORTING ? Counter.SPARK_WRITER_COMBINES : null;
  }
}
