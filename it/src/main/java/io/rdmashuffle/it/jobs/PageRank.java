package io.rdmashuffle.it.jobs;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** PageRank on a skewed random graph, in fixed point so that the order of additions is harmless. */
public record PageRank(long pages, int iterations, int reducers) implements Workload {
  static final long ONE = 1L << 24;
  private static final int DAMPING_PERCENT = 85;
  private static final int MAX_LINKS = 15;

  @Override
  public Answer run(SparkSession spark) {
    long count = pages;
    HashPartitioner partitioner = new HashPartitioner(reducers);
    JavaPairRDD<Long, long[]> links =
        Seeded.ids(spark, count, reducers)
            .mapToPair(page -> new Tuple2<>(page, linksOf(page, count)))
            .partitionBy(partitioner);
    JavaPairRDD<Long, Long> ranks = links.mapValues(targets -> ONE);
    for (int i = 0; i < iterations; i++) {
      ranks =
          links
              .join(ranks, partitioner)
              .flatMapToPair(page -> shares(page._1(), page._2()._1(), page._2()._2()))
              .reduceByKey(partitioner, Long::sum);
    }
    return digest(ranks);
  }

  @Override
  public void runFloor(SparkSession spark) {
    long count = pages;
    for (int i = 0; i < iterations; i++) {
      digest(
          Seeded.ids(spark, count, reducers)
              .flatMapToPair(page -> shares(page, linksOf(page, count), ONE)));
    }
  }

  private static Answer digest(JavaPairRDD<Long, Long> ranks) {
    return Digest.of(ranks, row -> Digest.hash(row._1(), row._2()));
  }

  /** Low page numbers are the popular ones. */
  static long[] linksOf(long page, long pages) {
    SplittableRandom random = new SplittableRandom(Seeded.scramble(page));
    long[] targets = new long[1 + random.nextInt(MAX_LINKS)];
    for (int i = 0; i < targets.length; i++) {
      targets[i] = random.nextLong(1 + random.nextLong(pages));
    }
    return targets;
  }

  private static Iterator<Tuple2<Long, Long>> shares(long page, long[] targets, long rank) {
    List<Tuple2<Long, Long>> shares = new ArrayList<>(targets.length + 1);
    shares.add(new Tuple2<>(page, ONE * (100 - DAMPING_PERCENT) / 100));
    for (long target : targets) {
      shares.add(new Tuple2<>(target, rank * DAMPING_PERCENT / 100 / targets.length));
    }
    return shares.iterator();
  }
}
