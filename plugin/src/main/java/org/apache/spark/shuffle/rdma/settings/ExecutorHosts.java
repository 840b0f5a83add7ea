package org.apache.spark.shuffle.rdma.settings;

import io.netty.util.internal.PlatformDependent;
import io.rdmashuffle.host.CgroupLimit;
import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.HostMemory;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;

/** Finds out where an executor runs. */
public final class ExecutorHosts {
  public static final int USUAL_PAGE_BYTES = 4096;

  private static final Pattern CORES_ARGUMENT = Pattern.compile(" --cores (\\d{1,6})( |$)");

  private ExecutorHosts() {}

  public static ExecutorHost ofThisProcess(SparkConf conf, HostLimits limits) {
    CgroupLimit cgroup = CgroupLimit.ofThisProcess();
    return new ExecutorHost(
        limits,
        deployment(conf, System.getenv(), cgroup.confines()),
        HostMemory.OF_THIS_PROCESS.pinnableBytes(),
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
        new HostLimits(Long.MAX_VALUE, Long.MAX_VALUE, USUAL_PAGE_BYTES),
        deployment(conf, Map.of(), false),
        0,
        Long.MAX_VALUE,
        new SparkSettings(conf).directMemoryBytes(),
        cores(conf, ""));
  }

  /** The environment also tells of a standalone worker that runs inside YARN or in a pod. */
  static Deployment deployment(SparkConf conf, Map<String, String> environment, boolean confined) {
    String master = conf.get("spark.master", "");
    if (master.startsWith("yarn")
        || environment.getOrDefault("CONTAINER_ID", "").startsWith("container_")) {
      return Deployment.YARN;
    }
    if (master.startsWith("k8s:")) {
      return Deployment.KUBERNETES;
    }
    // The memory overhead does not set the limit of a standalone worker's pod.
    return confined || environment.containsKey("KUBERNETES_SERVICE_HOST")
        ? Deployment.CONTAINER
        : Deployment.BARE;
  }

  /** Only the command line has the cores of an executor that took all of a worker's. */
  static int cores(SparkConf conf, String commandLine) {
    Matcher argument = CORES_ARGUMENT.matcher(commandLine);
    return Math.max(
        1, argument.find() ? Integer.parseInt(argument.group(1)) : new SparkSettings(conf).cores());
  }
}
