package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.Placed;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import scala.Tuple2;

/**
 * Jobs for executors 0 and 1 that note their {@link Usage} where they hold most. An executor's
 * tasks all stand still at those points, so the figures do not depend on how they were scheduled.
 */
final class ParityJobs {
  static final int CORES = 8;
  private static final int SLOTS = 2 * CORES;
  private static final String[] BOTH = {"0", "1"};

  private ParityJobs() {}

  enum Kind {
    SQL,
    KRYO,
    SORTED,
    REDUCED,
    GROUPED;

    JavaRDD<Tuple2<Long, byte[]>> shuffle(
        SparkSession spark, JavaPairRDD<Long, byte[]> rows, int partitions) {
      HashPartitioner partitioner = new HashPartitioner(partitions);
      return switch (this) {
        case SQL ->
            spark
                .createDataset(rows.rdd(), Encoders.tuple(Encoders.LONG(), Encoders.BINARY()))
                .repartition(partitions, functions.col("_1"))
                .javaRDD();
        case KRYO -> rows.partitionBy(partitioner).rdd().toJavaRDD();
        case SORTED -> rows.repartitionAndSortWithinPartitions(partitioner).rdd().toJavaRDD();
        case REDUCED -> rows.reduceByKey(partitioner, ParityJobs::greater).rdd().toJavaRDD();
        case GROUPED ->
            rows.groupByKey(partitioner).flatMapValues(Iterable::iterator).rdd().toJavaRDD();
      };
    }
  }

  private static byte[] greater(byte[] left, byte[] right) {
    return Arrays.compare(left, right) > 0 ? left : right;
  }

  /** One shuffle, metered when the maps have taken their last row, and twice while it is read. */
  record Shuffle(Kind kind, int maps, int partitions, int rowsPerMap, int rowBytes)
      implements Job, Serializable {
    @Override
    public String run(SparkSession spark) {
      Pairs pairs = new Pairs(maps, partitions, rowsPerMap, rowBytes, 1);
      Meeting written = Usage.meter("write", Math.min(maps, SLOTS) / 2);
      JavaRDD<Tuple2<Long, byte[]>> input =
          Placed.on(pairs.input(Job.contextOf(spark)), BOTH)
              .mapPartitionsWithIndex(
                  (map, rows) -> map < SLOTS ? written.afterAll(rows) : rows, false);

      int tasks = Math.min(partitions, SLOTS);
      long mostRows = (long) maps * rowsPerMap / tasks * 3 / 4;
      Meeting early = Usage.meter("read", tasks / 2);
      Meeting late = Usage.meter("read", tasks / 2);
      JavaRDD<Tuple2<Long, byte[]>> shuffled =
          kind.shuffle(spark, JavaPairRDD.fromJavaRDD(input), partitions);
      return Pairs.sum(
          Placed.on(shuffled.coalesce(tasks), BOTH)
              .mapPartitionsWithIndex(
                  (task, rows) ->
                      Pairs.digest(
                          late.after(mostRows, early.after(1, rows)),
                          row -> Pairs.hash(row) * (2L * task + 1)),
                  false));
    }
  }

  /** One task takes the first row of each partition, and leaves every reader unfinished. */
  record Heads(Kind kind, int readers, boolean remote) implements Job {
    @Override
    public String run(SparkSession spark) {
      // With one map, the first row does not depend on the order of blocks.
      Pairs pairs = new Pairs(1, readers, 20 * readers, 16, 1);
      Meeting allOpened = Usage.meter("read", 1);
      JavaRDD<Tuple2<Long, byte[]>> heads =
          kind.shuffle(spark, Placed.on(pairs.input(Job.contextOf(spark)), "0"), readers)
              .mapPartitions(ParityJobs::head);
      return Pairs.sum(
          Placed.on(heads.coalesce(1), remote ? "1" : "0")
              .mapPartitions(rows -> Pairs.digest(allOpened.afterAll(rows), Pairs::hash)));
    }
  }

  /** Small shuffles that all stay. What they leave behind shows when the job has ended. */
  record ManyShuffles(int count) implements Job {
    @Override
    public String run(SparkSession spark) {
      JavaSparkContext context = Job.contextOf(spark);
      List<String> answers = new ArrayList<>();
      for (int seed = 0; seed < count; seed++) {
        Pairs pairs = new Pairs(4, 4, 40, 100, seed);
        answers.add(
            Pairs.answer(Placed.on(pairs.shuffle(Placed.on(pairs.input(context), BOTH)), BOTH)));
      }
      return answers.toString();
    }
  }

  private static <T> Iterator<T> head(Iterator<T> rows) {
    return rows.hasNext() ? List.of(rows.next()).iterator() : Collections.emptyIterator();
  }
}
