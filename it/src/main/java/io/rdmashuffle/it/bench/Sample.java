package io.rdmashuffle.it.bench;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * The outcome of one run.
 *
 * @param answer what the workload computed
 * @param counters how much the plugin's counters grew, and the two of Spark's below
 */
record Sample(String answer, Map<Metric, Double> figures, Map<String, Long> counters) {
  /** What Spark's own task metrics count as read from other executors. */
  static final String REMOTE_BYTES = "spark.remoteBytes";

  static final String SPILLED_BYTES = "spark.spilledBytes";

  /** The mean of each figure, with the last run's answer and counters. */
  static Sample mean(List<Sample> runs) {
    Map<Metric, Double> means = new EnumMap<>(Metric.class);
    for (Sample run : runs) {
      run.figures.forEach((metric, value) -> means.merge(metric, value / runs.size(), Double::sum));
    }
    Sample last = runs.get(runs.size() - 1);
    return new Sample(last.answer, means, last.counters);
  }

  long counter(String name) {
    return counters.getOrDefault(name, 0L);
  }
}
