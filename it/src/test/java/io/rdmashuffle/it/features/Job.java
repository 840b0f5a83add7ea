package io.rdmashuffle.it.features;

import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Work whose answer does not depend on where its tasks run. Equal jobs have equal answers. */
interface Job {
  String run(SparkSession spark);

  static JavaSparkContext contextOf(SparkSession spark) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }
}
