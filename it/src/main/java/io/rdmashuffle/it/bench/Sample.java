package io.rdmashuffle.it.bench;

import java.util.Map;

/**
 * The outcome of one run.
 *
 * @param answer what the workload computed
 * @param counters how much the plugin's counters grew, and {@link #REMOTE_BYTES}
 */
record Sample(String answer, Map<Metric, Double> figures, Map<String, Long> counters) {
  /** What Spark's own task metrics count as read from other executors. */
  static final String REMOTE_BYTES = "spark.remoteBytes";

  long counter(String name) {
    return counters.getOrDefault(name, 0L);
  }
}
