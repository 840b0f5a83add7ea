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

/** Random 32 KiB values through one RDD shuffle: few large blocks. Meant for Kryo. */
public record Bulk(int mebibytes, int maps, int reducers) implements Workload {
  static final int VALUE_BYTES = 32 << 10;

  @Override
  public Answer run(SparkSession spark) {
    return write(spark).readEverywhere();
  }

  /** Defines a new shuffle, whose map stage runs with the first {@code readEverywhere}. */
  public Shuffle write(SparkSession spark) {
    return new Shuffle(
        Seeded.ids(spark, ((long) mebibytes << 20) / VALUE_BYTES, maps)
            .mapToPair(id -> new Tuple2<>(id, Seeded.bytes(id, VALUE_BYTES)))
            .partitionBy(new HashPartitioner(reducers)));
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
