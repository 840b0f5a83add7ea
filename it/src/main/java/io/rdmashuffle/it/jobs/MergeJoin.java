package io.rdmashuffle.it.jobs;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** Joins {@link WideRows} with a quarter as many narrow rows, by sort and merge. */
public record MergeJoin(long rows, int maps, int reducers) implements Workload {
  private static final int ROWS_PER_KEY = 4;

  @Override
  public Answer run(SparkSession spark) {
    return Digest.ofRows(joined(spark));
  }

  @Override
  public void runFloor(SparkSession spark) {
    Digest.ofRows(wide().input(spark, keys()));
    Digest.ofRows(narrow(spark));
  }

  /** Each wide row has one partner. */
  Dataset<Row> joined(SparkSession spark) {
    return wide()
        .shuffled(spark, keys())
        .join(narrow(spark).repartition(reducers, functions.col("key")).hint("merge"), "key");
  }

  private WideRows wide() {
    return new WideRows(rows, maps, reducers);
  }

  private Dataset<Row> narrow(SparkSession spark) {
    return spark
        .range(0, keys(), 1, Math.max(1, maps / ROWS_PER_KEY))
        .selectExpr("id AS key", "xxhash64(id, 1) AS value");
  }

  private long keys() {
    return Math.max(1, rows / ROWS_PER_KEY);
  }
}
