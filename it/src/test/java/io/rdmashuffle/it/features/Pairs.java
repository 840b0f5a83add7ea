package io.rdmashuffle.it.features;

import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * Random values under consecutive keys, through one shuffle. The answer covers every byte, and the
 * partition that it arrived in.
 */
record Pairs(int maps, int reducers, int rowsPerMap, int valueBytes, long seed)
    implements Job, Serializable {
  static final Pairs SMALL = new Pairs(6, 8, 400, 200, 1);

  /** A local property that replaces the seed, so that the same maps can write other bytes. */
  static final String SEED_PROPERTY = "pairs.seed";

  @Override
  public String run(SparkSession spark) {
    return answer(shuffled(Job.contextOf(spark)));
  }

  Pairs withSeed(long other) {
    return new Pairs(maps, reducers, rowsPerMap, valueBytes, other);
  }

  JavaPairRDD<Long, byte[]> input(JavaSparkContext context) {
    return context
        .parallelize(LongStream.range(0, maps).boxed().toList(), maps)
        .flatMap(map -> LongStream.range(map * rowsPerMap, (map + 1) * rowsPerMap).iterator())
        .mapToPair(key -> new Tuple2<>(key, valueOf(key)));
  }

  JavaPairRDD<Long, byte[]> shuffle(JavaPairRDD<Long, byte[]> input) {
    return input.partitionBy(new HashPartitioner(reducers));
  }

  JavaPairRDD<Long, byte[]> shuffled(JavaSparkContext context) {
    return shuffle(input(context));
  }

  /** As {@link #shuffled}, with the maps run and no block read. */
  JavaPairRDD<Long, byte[]> written(JavaSparkContext context) {
    JavaPairRDD<Long, byte[]> shuffled = shuffled(context);
    // Spark runs a whole map stage for any of its reducers, and this one asks for no row.
    shuffled.mapPartitions(rows -> Collections.emptyIterator()).collectPartitions(new int[] {0});
    return shuffled;
  }

  static String answer(JavaPairRDD<Long, byte[]> shuffled) {
    return sum(digests(shuffled));
  }

  static JavaRDD<long[]> digests(JavaPairRDD<Long, byte[]> shuffled) {
    return shuffled.mapPartitionsWithIndex(
        (partition, rows) -> digest(rows, row -> hash(row) * (2L * partition + 1)), true);
  }

  /** The answer worked out on this thread, for shapes that would keep stock Spark busy. */
  String answerWithoutSpark() {
    Iterator<Long> keys = LongStream.range(0, (long) maps * rowsPerMap).iterator();
    return text(
        digest(keys, key -> hash(new Tuple2<>(key, valueOf(key))) * (2 * (key % reducers) + 1))
            .next());
  }

  static long hash(Tuple2<Long, byte[]> row) {
    CRC32C crc = new CRC32C();
    crc.update(row._2());
    return new SplittableRandom(row._1() << 32 ^ crc.getValue()).nextLong();
  }

  /** Hashes are added, so that a doubled row does not cancel. */
  static <T> Iterator<long[]> digest(Iterator<T> rows, ToLongFunction<T> hash) {
    long[] countAndHash = new long[2];
    while (rows.hasNext()) {
      countAndHash[0]++;
      countAndHash[1] += hash.applyAsLong(rows.next());
    }
    return List.of(countAndHash).iterator();
  }

  static String sum(JavaRDD<long[]> digests) {
    return text(digests.fold(new long[2], (a, b) -> new long[] {a[0] + b[0], a[1] + b[1]}));
  }

  static String text(long[] digest) {
    return "%d rows, hash %x".formatted(digest[0], digest[1]);
  }

  static ShuffleDependency<?, ?, ?> dependencyOf(JavaPairRDD<?, ?> shuffled) {
    try {
      // Its return type depends on the version of Scala.
      Object all = shuffled.rdd().getClass().getMethod("dependencies").invoke(shuffled.rdd());
      return (ShuffleDependency<?, ?, ?>) ((scala.collection.Iterable<?>) all).iterator().next();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("RDD has no dependencies()", e);
    }
  }

  private byte[] valueOf(long key) {
    TaskContext task = TaskContext.get();
    String replaced = task == null ? null : task.getLocalProperty(SEED_PROPERTY);
    byte[] value = new byte[valueBytes];
    new SplittableRandom(key << 8 ^ (replaced == null ? seed : Long.parseLong(replaced)))
        .nextBytes(value);
    return value;
  }
}
