package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.jobs.Executors;
import java.util.Collections;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** Shuffles that one executor writes and one reads, in a cluster that enforces {@link Placed}. */
record Route(JavaSparkContext context, String owner, String reader) {
  static Route local(JavaSparkContext context) {
    return new Route(context, "0", "0");
  }

  static Route remote(JavaSparkContext context) {
    return new Route(context, "0", "1");
  }

  JavaPairRDD<Long, byte[]> shuffled(Pairs pairs) {
    return pairs.shuffle(Placed.on(pairs.input(context), owner));
  }

  /** As {@link #shuffled}, with the maps run and no block read. */
  JavaPairRDD<Long, byte[]> written(Pairs pairs) {
    JavaPairRDD<Long, byte[]> shuffled = shuffled(pairs);
    Placed.on(shuffled, owner)
        .mapPartitions(rows -> Collections.emptyIterator())
        .collectPartitions(new int[] {0});
    return shuffled;
  }

  String answer(JavaPairRDD<Long, byte[]> shuffled) {
    return Pairs.answer(Placed.on(shuffled, reader));
  }

  /** Runs {@code job}, and returns how much the reader's counters grew meanwhile. */
  Map<String, Long> countersOf(Runnable job) {
    Map<String, Long> before = counters();
    job.run();
    return Executors.growth(before, counters());
  }

  Map<String, Long> counters() {
    return Placed.call(context, reader, Executors::localCounters);
  }
}
