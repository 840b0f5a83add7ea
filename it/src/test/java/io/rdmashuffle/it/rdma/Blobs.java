package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * A shuffle of numbered records that codecs barely shrink, and whose every byte a reducer can
 * check. Each map puts the same number of them into each partition.
 */
record Blobs(int maps, int partitions, int recordsPerBlock, int recordBytes)
    implements Serializable {
  private static final int STARTS = 65_521;
  private static final byte[] NOISE = new byte[STARTS + (64 << 10)];

  static {
    new Random(1).nextBytes(NOISE);
  }

  long bytes() {
    return (long) maps * recordsPerMap() * recordBytes;
  }

  JavaPairRDD<Integer, byte[]> shuffle(JavaSparkContext context) {
    return context
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(this::recordsOf)
        .partitionBy(new HashPartitioner(partitions));
  }

  /**
   * A shuffle in which one executor writes the first map's records, and the others nothing. Spark
   * deals one task to each idle executor, so there must be as many maps as executors.
   */
  JavaPairRDD<Integer, byte[]> shuffleFrom(JavaSparkContext context, String owner) {
    return context
        .parallelize(Collections.nCopies(maps, 0), maps)
        .flatMapToPair(
            map ->
                SparkEnv.get().executorId().equals(owner)
                    ? recordsOf(map)
                    : Collections.emptyIterator())
        .partitionBy(new HashPartitioner(partitions));
  }

  /** Writes all maps on one executor of a cluster that enforces {@link Placed}. */
  JavaPairRDD<Integer, byte[]> writeOn(JavaSparkContext context, String executor) {
    JavaPairRDD<Integer, byte[]> shuffled =
        Placed.on(context.parallelize(IntStream.range(0, maps).boxed().toList(), maps), executor)
            .flatMapToPair(this::recordsOf)
            .partitionBy(new HashPartitioner(partitions));
    write(shuffled);
    return shuffled;
  }

  /** Reads and checks all partitions on one executor of such a cluster. */
  void readOn(JavaPairRDD<Integer, byte[]> shuffled, String executor) {
    assertComplete(
        Placed.on(shuffled, executor).mapPartitions(part -> check(part).iterator()).collect());
  }

  /** Runs the shuffle, and checks that each record arrives once and unchanged. */
  void run(JavaSparkContext context) {
    assertComplete(shuffle(context).mapPartitions(part -> check(part).iterator()).collect());
  }

  /** The same for {@link #shuffleFrom}. */
  void runFrom(JavaSparkContext context, String owner) {
    readFromOne(shuffleFrom(context, owner));
  }

  /** Reads and checks what {@link #shuffleFrom} made. */
  void readFromOne(JavaPairRDD<Integer, byte[]> shuffled) {
    List<Integer> keys = shuffled.mapPartitions(part -> check(part).iterator()).collect();
    new Blobs(1, partitions, recordsPerBlock, recordBytes).assertComplete(keys);
  }

  /** Runs the map stage alone. */
  static void write(JavaPairRDD<Integer, byte[]> shuffled) {
    ShuffleDependency<?, ?, ?> dependency =
        (ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head();
    try {
      shuffled.context().submitMapStage(dependency).get();
    } catch (SparkException e) {
      throw new AssertionError("The map stage failed", e);
    }
  }

  /** The records' numbers, with -1 for one whose bytes are wrong. */
  List<Integer> check(Iterator<Tuple2<Integer, byte[]>> records) {
    List<Integer> keys = new ArrayList<>();
    records.forEachRemaining(
        record -> keys.add(Arrays.equals(record._2(), valueOf(record._1())) ? record._1() : -1));
    return keys;
  }

  void assertComplete(List<Integer> keys) {
    int[] sorted = keys.stream().mapToInt(Integer::intValue).sorted().toArray();
    assertThat(Arrays.mismatch(sorted, IntStream.range(0, maps * recordsPerMap()).toArray()))
        .as("the first record that is wrong, lost or repeated")
        .isEqualTo(-1);
  }

  private int recordsPerMap() {
    return partitions * recordsPerBlock;
  }

  private Iterator<Tuple2<Integer, byte[]>> recordsOf(int map) {
    return IntStream.range(map * recordsPerMap(), (map + 1) * recordsPerMap())
        .mapToObj(key -> new Tuple2<>(key, valueOf(key)))
        .iterator();
  }

  private byte[] valueOf(int key) {
    int start = (int) (key * 40_503L % STARTS);
    return Arrays.copyOfRange(NOISE, start, start + recordBytes);
  }
}
