package io.rdmashuffle.it.features;

import io.rdmashuffle.it.jobs.Executors;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Tuple2;

/**
 * A shuffle that a seed draws: SQL rows or Kryo records, few or many partitions of which some stay
 * empty, and values from no bytes to several frames, that compress or not. The first map is empty.
 */
record SeededShuffle(long seed) implements Serializable {
  private static final int MAPS = 3;
  private static final int MAP_BYTES = 5 << 20;

  boolean hasSqlRows() {
    return seed % 2 == 0;
  }

  int partitions() {
    return new int[] {1, 7, 200, 300}[(int) (seed / 2 % 4)];
  }

  /** {@code dataSize} may be null. */
  JavaPairRDD<Integer, Object> shuffled(JavaSparkContext context, SQLMetric dataSize) {
    JavaPairRDD<Integer, Object> shuffled =
        context
            .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
            .flatMapToPair(
                map ->
                    recordsOf(map)
                        .map(record -> new Tuple2<>(record._1(), valueOf(record._2())))
                        .iterator())
            .partitionBy(new HashPartitioner(partitions()));
    if (hasSqlRows()) {
      ((ShuffledRDD<?, ?, ?>) shuffled.rdd()).setSerializer(new UnsafeRowSerializer(0, dataSize));
    }
    return shuffled;
  }

  /**
   * Runs the maps, and gives a hash of each partition's values, in the order of maps and records.
   */
  List<Long> read(
      JavaPairRDD<Integer, Object> shuffled, JavaSparkContext context, boolean byStockReader) {
    shuffled.mapPartitions(rows -> Collections.emptyIterator()).collectPartitions(new int[] {0});
    ShuffleHandle handle = Pairs.dependencyOf(shuffled).shuffleHandle();
    return Executors.onEach(context, () -> hashesOf(handle, byStockReader)).get("driver");
  }

  private List<Long> hashesOf(ShuffleHandle handle, boolean byStockReader) {
    SparkEnv env = SparkEnv.get();
    SortShuffleManager manager =
        byStockReader
            ? new SortShuffleManager(env.conf())
            : (SortShuffleManager) env.shuffleManager();
    TaskContext task = TaskContext.get();
    List<Long> hashes = new ArrayList<>();
    for (int partition = 0; partition < partitions(); partition++) {
      long hash = 0;
      var records =
          manager
              .getReader(
                  handle,
                  0,
                  MAPS,
                  partition,
                  partition + 1,
                  task,
                  task.taskMetrics().createTempShuffleReadMetrics())
              .read();
      while (records.hasNext()) {
        Object value = records.next()._2();
        // Looking ahead must leave a row as it is.
        records.hasNext();
        hash = mix(hash, value instanceof UnsafeRow row ? row.getBytes() : (byte[]) value);
      }
      hashes.add(hash);
    }
    return hashes;
  }

  /** The same without Spark. */
  List<Long> expected() {
    long[] hashes = new long[partitions()];
    allRecords().forEach(record -> hashes[record._1()] = mix(hashes[record._1()], record._2()));
    return LongStream.of(hashes).boxed().toList();
  }

  Stream<Tuple2<Integer, byte[]>> allRecords() {
    return IntStream.range(0, MAPS).boxed().flatMap(this::recordsOf);
  }

  private static long mix(long hash, byte[] value) {
    return 1_000_003 * hash + Pairs.hash(new Tuple2<>(1L + value.length, value));
  }

  private Object valueOf(byte[] bytes) {
    if (!hasSqlRows()) {
      return bytes;
    }
    UnsafeRow row = new UnsafeRow(0);
    row.pointTo(bytes, bytes.length);
    return row;
  }

  private Stream<Tuple2<Integer, byte[]>> recordsOf(int map) {
    SplittableRandom random = new SplittableRandom(seed * MAPS + map);
    List<Tuple2<Integer, byte[]>> records = new ArrayList<>();
    for (long left = map == 0 ? 0 : map == 1 ? 10_000 : MAP_BYTES; left > 0; ) {
      int most = random.nextInt(2000) == 0 ? 40_000 : random.nextInt(10) == 0 ? 200 : 12;
      byte[] value = new byte[8 * random.nextInt(most)];
      // Most records go to a few partitions, and every fifth partition gets none.
      int partition = random.nextInt(1 + random.nextInt(1 + random.nextInt(partitions())));
      partition -= partition % 5 == 4 ? 1 : 0;
      random.nextBytes(value);
      Arrays.fill(value, 0, partition % 2 * value.length / 2, (byte) 0);
      records.add(new Tuple2<>(partition, value));
      left -= value.length + 4;
    }
    return records.stream();
  }
}
