package io.rdmashuffle.it.jobs;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Large random values through one RDD shuffle. Meant for Kryo. */
public record Bulk(int mebibytes, int valueBytes, int maps, int reducers) implements Workload {
  @Override
  public Answer run(SparkSession spark) {
    return write(spark).readEverywhere();
  }

  @Override
  public void runFloor(SparkSession spark) {
    new Shuffle(input(spark)).readEverywhere();
  }

  /** Defines a new shuffle, whose map stage runs with the first {@code readEverywhere}. */
  public Shuffle write(SparkSession spark) {
    return new Shuffle(input(spark).partitionBy(new HashPartitioner(reducers)));
  }

  private JavaPairRDD<Long, byte[]> input(SparkSession spark) {
    int length = valueBytes;
    return Seeded.ids(spark, ((long) mebibytes << 20) / length, maps)
        .mapToPair(id -> new Tuple2<>(id, Seeded.bytes(id, length)));
  }

  /** One shuffle that can be read more than once. */
  public static final class Shuffle implements Serializable {
    private final JavaPairRDD<Long, byte[]> values;
    private final Partition[] partitions;

    private Shuffle(JavaPairRDD<Long, byte[]> values) {
      this.values = values;
      this.partitions = values.rdd().partitions();
    }

    /** An ordinary reduce stage. */
    public Answer readEverywhere() {
      return Answer.sum(values.mapPartitions(Shuffle::digest).collect());
    }

    /** In any task, after {@link #readEverywhere}: reads every partition again. */
    public Answer readInThisTask() {
      List<String> parts = new ArrayList<>();
      for (Partition partition : partitions) {
        parts.add(digest(values.iterator(partition, TaskContext.get())).next());
      }
      return Answer.sum(parts);
    }

    private static Iterator<String> digest(Iterator<Tuple2<Long, byte[]>> rows) {
      return Digest.ofPartition(rows, row -> Digest.hash(row._1(), Digest.hash(row._2())));
    }
  }
}
