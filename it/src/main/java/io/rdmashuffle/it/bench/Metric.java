package io.rdmashuffle.it.bench;

/** What a sample can measure. */
enum Metric {
  /** The stages that read a shuffle, each from its submission to its completion. */
  REDUCE("reduce", "s"),
  JOB("job", "s"),
  /** The executors' processes during a job: with collector, compiler, transport and kernel. */
  CPU("whole CPU", "s"),
  /** Spark's {@code executorCpuTime} over all stages, so not that of any transport's threads. */
  TASK_CPU("tasks' CPU", "s"),
  /** All threads of the serving executors, for each byte that they served. */
  OWNER_CPU("owner CPU", "ns/B"),
  OWNER_PLUGIN_CPU("plugin threads", "ns/B"),
  /** As {@link #OWNER_CPU} and over the same bytes, in an equal window with no reader. */
  OWNER_QUIET_CPU("without readers", "ns/B"),
  /** The JVM's direct buffers, on the executor that has most. */
  BUFFERS("buffers", "MiB"),
  /** {@link #BUFFERS}, and the most execution memory that a task held. */
  MEMORY("memory", "MiB"),
  THROUGHPUT("throughput", "MB/s");

  final String label;
  final String unit;

  Metric(String label, String unit) {
    this.label = label;
    this.unit = unit;
  }
}
