package io.rdmashuffle.it.generator;

import java.util.Map;

/**
 * What came of one job on one side.
 *
 * @param text the answer, or else why it failed
 * @param counters the plugin's, summed over the executors
 */
record Outcome(boolean passed, String text, Map<Cost, Long> costs, Map<String, Long> counters) {
  /** Among the counters: what this job fetched from other executors, by Spark's count. */
  static final String REMOTE_BYTES = "job.remoteBytes";

  static final String SERVICE_BYTES = "job.serviceBytes";

  static Outcome failure(String why) {
    return new Outcome(false, why, Map.of(), Map.of());
  }

  long cost(Cost cost) {
    return costs.getOrDefault(cost, 0L);
  }
}
