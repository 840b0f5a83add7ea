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

  /** Each wide row has one partner. */
  Dataset<Row> joined(SparkSession spark) {
    long keys = Math.max(1, rows / ROWS_PER_KEY);
    Dataset<Row> narrow =
        spark
            .range(0, keys, 1, Math.max(1, maps / ROWS_PER_KEY))
            .selectExpr("id AS key", "xxhash64(id, 1) AS value")
            .repartition(reducers, functions.col("key"));
    return new WideRows(rows, maps, reducers)
        .shuffled(spark, keys)
        .join(narrow.hint("merge"), "key");
  }
}
