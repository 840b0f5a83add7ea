package io.rdmashuffle.it.jobs;

import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * Pairs that are combined by key. There are as many keys as a map has pairs, and each map has half
 * of the keys twice, in no order. Meant for Kryo.
 */
public record Combining(Kind kind, long pairs, int maps, int reducers) implements Workload {
  /** A prime, so that multiplying by it only reorders the numbers below a smaller count. */
  private static final long MIXER = 2_654_435_761L;

  /** What the keys are, and what is made of their values. */
  public enum Kind {
    SUM_BY_LONG,
    SUM_BY_STRING,
    GROUP_BY_LONG
  }

  @Override
  public Answer run(SparkSession spark) {
    JavaPairRDD<Object, Long> input = input(spark);
    return digest(
        kind == Kind.GROUP_BY_LONG
            ? input.groupByKey(reducers).mapValues(Combining::sum)
            : input.reduceByKey(Long::sum, reducers));
  }

  @Override
  public void runFloor(SparkSession spark) {
    digest(input(spark));
  }

  private JavaPairRDD<Object, Long> input(SparkSession spark) {
    long half = Math.max(1, pairs / maps / 2);
    boolean strings = kind == Kind.SUM_BY_STRING;
    return Seeded.ids(spark, pairs, maps)
        .mapToPair(
            id -> {
              long map = id / (2 * half);
              long key = (id % half + map * half / 4) * MIXER % (2 * half);
              return new Tuple2<>(strings ? "word" + key : (Object) key, id);
            });
  }

  private static long sum(Iterable<Long> values) {
    long sum = 0;
    for (long value : values) {
      sum += value;
    }
    return sum;
  }

  private static Answer digest(JavaPairRDD<Object, Long> sums) {
    return Digest.of(sums, row -> Digest.hash(row._1().hashCode(), row._2()));
  }
}
