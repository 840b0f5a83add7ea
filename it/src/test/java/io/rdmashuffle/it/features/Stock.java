package io.rdmashuffle.it.features;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Stock Spark's answers, from local mode in this JVM. Each is computed once for all tests. */
final class Stock {
  private static final Map<Job, String> ANSWERS = new HashMap<>();

  private Stock() {}

  /** Call before a cluster starts, since a JVM has only one Spark at a time. */
  static void prepare(Job... jobs) {
    prepare(List.of(), jobs);
  }

  static void prepare(List<? extends Job> some, Job... more) {
    List<Job> jobs = Stream.concat(some.stream(), Stream.of(more)).toList();
    if (!ANSWERS.keySet().containsAll(jobs)) {
      try (SparkSession spark = local().getOrCreate()) {
        for (Job job : jobs) {
          ANSWERS.computeIfAbsent(job, unused -> job.run(spark));
        }
      }
    }
  }

  static String answerOf(Job job) {
    return Objects.requireNonNull(ANSWERS.get(job), "The job was not prepared");
  }

  static SparkSession.Builder local() {
    return SparkSession.builder().master("local[2]").config("spark.ui.enabled", "false");
  }
}
