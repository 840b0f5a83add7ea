package io.rdmashuffle.it.jobs;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Where the TPC-H tables come from. */
interface TpchSource {
  Dataset<Row> table(SparkSession spark, String name);

  /** Whether a benchmark caches the tables first, lest it time their generation. */
  boolean needsCaching();
}
