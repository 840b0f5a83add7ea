package io.rdmashuffle.it.generator;

/**
 * Where jobs run: the JVMs, and their limits. Consecutive seeds share one.
 *
 * @param cores of each executor
 * @param directMiB zero for the JVM's default
 */
record Site(
    long number, Entry entry, int cores, int heapMiB, int directMiB, int descriptors, int diskMiB) {
  static final int JOBS = 25;
  static final int EXECUTORS = 2;

  /** Starting takes most of a short job's time. */
  static final String QUICK_JVM =
      "-XX:TieredStopAtLevel=1 -XX:CICompilerCount=1 -XX:+UseTransparentHugePages -Dlog4j2.configurationFile=classpath:generator-log4j2.properties";

  private static final int JOBS_OF_A_LOCAL_CONTEXT = 5;

  /** How the plugin comes in. Only a cluster has remote blocks, and only local mode starts fast. */
  enum Entry {
    LOCAL_MANAGER,
    CLUSTER_MANAGER,
    CLUSTER_PLUGIN
  }

  static Site of(long seed) {
    long number = seed / JOBS;
    Dice dice = new Dice(number, "site");
    return new Site(
        number,
        Entry.values()[dice.oneOf(0, 0, 0, 0, 0, 0, 1, 2)],
        dice.oneOf(1, 2, 2, 4, 8),
        dice.oneOf(512, 640, 1024),
        dice.oneOf(0, 0, 128, 256),
        dice.oneOf(1024, 4096, 4096),
        dice.oneOf(64, 256, 2048, 2048, 2048));
  }

  /** The first of the seeds that share a Spark context, and so its settings, with this one. */
  long contextOf(long seed) {
    return seed - seed % (isCluster() ? JOBS : JOBS_OF_A_LOCAL_CONTEXT);
  }

  boolean isCluster() {
    return entry != Entry.LOCAL_MANAGER;
  }

  /**
   * The whole heap is resident from the start, so resident memory differs only by native memory.
   */
  String executorOptions() {
    return "%s -XX:+UseG1GC -XX:+AlwaysPreTouch -Xms%dm".formatted(QUICK_JVM, heapMiB)
        + (directMiB == 0 ? "" : " -XX:MaxDirectMemorySize=%dm".formatted(directMiB));
  }
}
