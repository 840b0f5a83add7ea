package org.apache.spark.shuffle.rdma.settings;

import org.apache.spark.SparkConf;

/** Whose shuffle manager an application names. */
public enum ManagerKind {
  OURS,
  SPARKS,

  /** Nothing is known of its writers, even if it extends one of the two. */
  OTHER;

  public static final String KEY = "spark.shuffle.manager";
  public static final String OUR_CLASS = "org.apache.spark.shuffle.rdma.RdmaShuffleManager";

  private static final String SPARKS_NAMES =
      "(?i)(tungsten-)?sort|org\\.apache\\.spark\\.shuffle\\.sort\\.SortShuffleManager";

  public static ManagerKind in(SparkConf conf) {
    String name = conf.get(KEY, "sort").strip();
    if (name.equals(OUR_CLASS)) {
      return OURS;
    }
    return name.matches(SPARKS_NAMES) ? SPARKS : OTHER;
  }
}
