package io.rdmashuffle.it.generator;

import java.util.Map;

/**
 * What a job takes, and how much more than stock Spark the plugin may. The margins are for noise
 * and for the plugin's fixed parts. Peaks are those of the executor that had the highest.
 */
enum Cost {
  SPILLED_BYTES(1.5, 2 << 20),
  PEAK_EXECUTION_BYTES(1.25, 2 << 20),
  PEAK_DISK_BYTES(1.05, 1 << 20),
  PEAK_DIRECT_BYTES(1.1, 24 << 20),

  /** Without mapped files, which the kernel can reclaim. */
  PEAK_RESIDENT_BYTES(1.03, 64 << 20),
  THREADS_STARTED(1.2, 40),
  COLLECTOR_MILLIS(2, 200);

  private final double factor;
  private final long margin;

  Cost(double factor, long margin) {
    this.factor = factor;
    this.margin = margin;
  }

  /** {@code counters} are the plugin's, and say what its pool takes. */
  long allowed(long stock, Map<String, Long> counters) {
    boolean includesPool = this == PEAK_DIRECT_BYTES || this == PEAK_RESIDENT_BYTES;
    long pool = includesPool ? counters.getOrDefault("pool.bytes", 0L) / Site.EXECUTORS : 0;
    return (long) (stock * factor) + margin + pool;
  }
}
