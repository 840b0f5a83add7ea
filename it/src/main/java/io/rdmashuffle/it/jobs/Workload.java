package io.rdmashuffle.it.jobs;

import org.apache.spark.sql.SparkSession;

/** A job that shuffles generated data and always has the same answer. See {@link Workloads}. */
public interface Workload {
  /** Optional work that a benchmark does not time, such as caching the input. */
  default void prepare(SparkSession spark) {}

  /** Runs the job, with new shuffles each time. */
  Answer run(SparkSession spark);

  /** Makes and checks the job's records with no shuffle. No shuffle can get the job below this. */
  void runFloor(SparkSession spark);

  /** The number of partitions that its shuffles write. */
  int reducers();
}
