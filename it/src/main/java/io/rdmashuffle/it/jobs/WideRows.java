package io.rdmashuffle.it.jobs;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** SQL rows of seven numbers and two short strings through one exchange. */
public record WideRows(long rows, int maps, int reducers) implements Workload {
  @Override
  public Answer run(SparkSession spark) {
    return Digest.ofRows(shuffled(spark, rows));
  }

  @Override
  public void runFloor(SparkSession spark) {
    Digest.ofRows(input(spark, rows));
  }

  /** The rows, partitioned by {@code key}, which is random and below {@code keys}. */
  Dataset<Row> shuffled(SparkSession spark, long keys) {
    return input(spark, keys).repartition(reducers, functions.col("key"));
  }

  Dataset<Row> input(SparkSession spark, long keys) {
    // Every column is cut from one hash, so that making a row costs less than shuffling it.
    return spark
        .range(0, rows, 1, maps)
        .selectExpr("id", "shiftrightunsigned(xxhash64(id), 1) AS bits")
        .selectExpr(
            "id",
            "bits % " + keys + " AS key",
            "shiftright(bits, 43) AS part",
            "CAST(shiftright(bits, 8) & 63 AS INT) AS quantity",
            "CAST(shiftright(bits, 14) & 2047 AS INT) AS day",
            "(shiftright(bits, 25) & 1048575) / 100D AS price",
            "(shiftright(bits, 4) & 15) / 100D AS discount",
            "elt(CAST(shiftright(bits, 45) & 3 AS INT) + 1, 'air', 'rail', 'truck', 'container')"
                + " AS mode",
            "CAST(shiftright(bits, 36) AS STRING) AS code");
  }
}
