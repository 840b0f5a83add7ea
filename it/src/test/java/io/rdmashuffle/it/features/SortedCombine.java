package io.rdmashuffle.it.features;

import io.rdmashuffle.it.features.OddSerializer.Habit;
import java.util.List;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import scala.Tuple2;
import scala.math.Ordering;

/** What a shuffle with both an aggregator and a key ordering gives, and how much it spills. */
record SortedCombine(List<Long> orderedHashes, long spilledBytes) {
  /** Spilling by count, and records of one size, make the spills repeatable. */
  static final String SPILL_SETTING = "spark.shuffle.spill.numElementsForceSpillThreshold";

  static final String SPILL_RECORDS = "499";

  @SuppressWarnings({"rawtypes", "unchecked"})
  static SortedCombine run(JavaSparkContext context) {
    JavaPairRDD<Long, byte[]> combined =
        new Pairs(4, 2, 2200, 100, 1)
            .input(context)
            .mapToPair(row -> new Tuple2<>(row._1() / 2, row._2()))
            .combineByKey(
                value -> value,
                SortedCombine::xor,
                SortedCombine::xor,
                new HashPartitioner(2),
                false,
                new OddSerializer(Habit.NONE));
    ((ShuffledRDD) combined.rdd()).setKeyOrdering((Ordering) Ordering.Long$.MODULE$);
    try (TaskLog log = new TaskLog(context)) {
      List<Long> hashes = List.copyOf(combined.map(Pairs::hash).collect());
      // The size in memory would be an estimate.
      return new SortedCombine(
          hashes, log.tasks().mapToLong(task -> task.taskMetrics().diskBytesSpilled()).sum());
    }
  }

  private static byte[] xor(byte[] one, byte[] other) {
    byte[] result = one.clone();
    for (int i = 0; i < result.length; i++) {
      result[i] ^= other[i];
    }
    return result;
  }
}
