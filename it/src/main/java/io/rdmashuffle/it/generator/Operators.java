package io.rdmashuffle.it.generator;

import io.rdmashuffle.it.jobs.Answer;
import org.apache.spark.sql.SparkSession;

/** What a job computes. Its answer depends on nothing that Spark leaves open. */
sealed interface Operators permits RddJob, SqlJob {
  /** So many tasks read the last shuffle between them, since thousands would take long. */
  Answer run(SparkSession spark, int tasks);
}
