package io.rdmashuffle.it.jobs;

import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** SQL rows of three longs through one exchange: many small blocks. */
public record LongRows(long rows, int maps, int reducers) implements Workload {
  @Override
  public Answer run(SparkSession spark) {
    return read(shuffled(spark));
  }

  @Override
  public void runFloor(SparkSession spark) {
    Digest.ofRows(input(spark));
  }

  /** Its maps run when it is first read, and never again. */
  public JavaRDD<Long> shuffled(SparkSession spark) {
    return input(spark)
        .repartition(reducers, functions.col("a"))
        .selectExpr("xxhash64(id, a, b)")
        .as(Encoders.LONG())
        .javaRDD();
  }

  private Dataset<Row> input(SparkSession spark) {
    return spark
        .range(0, rows, 1, maps)
        .selectExpr("id", "xxhash64(id) AS a", "xxhash64(id, 1) AS b");
  }

  public static Answer read(JavaRDD<Long> hashes) {
    return Digest.of(hashes, row -> row);
  }
}
