package io.rdmashuffle.it.jobs;

import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Data that is a function of a row's number alone, and so the same on every run and cluster. */
public final class Seeded {
  private Seeded() {}

  /** Bytes that no codec can shrink. */
  public static byte[] bytes(long seed, int length) {
    SplittableRandom random = new SplittableRandom(scramble(seed));
    ByteBuffer bytes = ByteBuffer.allocate(length);
    while (bytes.remaining() >= Long.BYTES) {
      bytes.putLong(random.nextLong());
    }
    while (bytes.hasRemaining()) {
      bytes.put((byte) random.nextInt());
    }
    return bytes.array();
  }

  /** A one-to-one mixing of all 64 bits. */
  public static long scramble(long value) {
    return new SplittableRandom(value).nextLong();
  }

  /** The numbers below {@code count}, in {@code maps} even runs. */
  public static JavaRDD<Long> ids(SparkSession spark, long count, int maps) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMap(map -> LongStream.range(count * map / maps, count * (map + 1) / maps).iterator());
  }
}
