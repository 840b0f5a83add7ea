package org.apache.spark.shuffle.rdma.settings;

import io.netty.util.internal.PlatformDependent;
import io.rdmashuffle.util.CgroupLimit;
import io.rdmashuffle.util.HostLimits;
import io.rdmashuffle.util.HostMemory;
import io.rdmashuffle.util.Platform;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;

/**
 * Where an executor runs.
 *
 * @param memoryBytes the host's, or zero if no budget can follow it
 * @param limitBytes the lowest cgroup limit, or {@link Long#MAX_VALUE}
 * @param directBytes the JVM's limit on direct memory
 * @param cores the executor's
 */
public record ExecutorHost(
    HostLimits limits,
    Platform platform,
    long memoryBytes,
    long limitBytes,
    long directBytes,
    int cores) {
  private static final Pattern CORES_ARGUMENT = Pattern.compile(" --cores (\\d{1,6})( |$)");

  public static ExecutorHost ofThisProcess(SparkConf conf, HostLimits limits) {
    CgroupLimit cgroup = CgroupLimit.ofThisProcess();
    long memoryBytes = HostMemory.OF_THIS_HOST.totalBytes();
    boolean confined =
        cgroup.bytes() < memoryBytes || !cgroup.seesAllGroups() || HostLimits.hasOwnProcessIds();
    return new ExecutorHost(
        limits,
        platform(conf, System.getenv(), confined),
        memoryBytes,
        cgroup.bytes(),
        PlatformDependent.estimateMaxDirectMemory(),
        cores(conf, commandLine()));
  }

  static String commandLine() {
    return System.getProperty("sun.java.command", "");
  }

  /** A host of which only an application's settings are known, with no memlock limit. */
  public static ExecutorHost ofSettings(SparkConf conf) {
    return new ExecutorHost(
        new HostLimits(Long.MAX_VALUE, Long.MAX_VALUE, 4096),
        platform(conf, Map.of(), false),
        0,
        Long.MAX_VALUE,
        new SparkSettings(conf).directMemoryBytes(),
        cores(conf, ""));
  }

  /** The environment also tells of a standalone worker that runs inside YARN or in a pod. */
  static Platform platform(SparkConf conf, Map<String, String> environment, boolean confined) {
    String master = conf.get("spark.master", "");
    if (master.startsWith("yarn")
        || environment.getOrDefault("CONTAINER_ID", "").startsWith("container_")) {
      return Platform.YARN;
    }
    if (master.startsWith("k8s:") || environment.containsKey("KUBERNETES_SERVICE_HOST")) {
      return Platform.KUBERNETES;
    }
    return confined ? Platform.CONTAINER : Platform.BARE;
  }

  /** Only the command line has the cores of an executor that took all of a worker's. */
  static int cores(SparkConf conf, String commandLine) {
    Matcher argument = CORES_ARGUMENT.matcher(commandLine);
    return Math.max(
        1, argument.find() ? Integer.parseInt(argument.group(1)) : new SparkSettings(conf).cores());
  }

  /** For an executor that cannot agree with the others on the host. */
  public ExecutorHost withUnknownMemory() {
    return new ExecutorHost(limits, platform, 0, limitBytes, directBytes, cores);
  }

  boolean offersItsMemory() {
    return platform == Platform.BARE && memoryBytes > 0;
  }
}
