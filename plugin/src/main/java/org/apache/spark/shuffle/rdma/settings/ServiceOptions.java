package org.apache.spark.shuffle.rdma.settings;

import io.netty.util.internal.PlatformDependent;
import io.rdmashuffle.host.CgroupLimit;
import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.HostMemory;
import io.rdmashuffle.host.MemlockNeeds;
import io.rdmashuffle.host.MemoryRequest;
import io.rdmashuffle.service.ServiceLimits;
import io.rdmashuffle.util.Units;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;

/**
 * Turns settings into the options of a host service. Unlike an executor, it has its whole JVM to
 * itself.
 */
public final class ServiceOptions {
  private static final int MAX_APPLICATIONS = 1024;
  private static final int MAX_EXECUTORS = 2048;
  private static final int MAX_OPEN_FILES = 4096;

  /** What one completion queue can take. */
  private static final int MAX_CONNECTIONS_ON_A_DEVICE = 3072;

  private static final int LIKELY_PEERS = 256;
  private static final long MAX_STAGING_BYTES = 256 * Units.MIB;

  private ServiceOptions() {}

  /** Its budget follows the host's memory, wherever it runs. */
  public static ExecutorHost host(HostLimits limits) {
    return new ExecutorHost(
        limits,
        Deployment.BARE,
        HostMemory.OF_THIS_HOST.pinnableBytes(),
        CgroupLimit.ofThisProcess().bytes(),
        PlatformDependent.estimateMaxDirectMemory(),
        Runtime.getRuntime().availableProcessors());
  }

  /**
   * It has no pool, and what its limit or its host leaves beside the heap stands for the overhead.
   */
  public static MemoryRequest memory(SparkConf conf, ExecutorHost host, int devices) {
    long lockable =
        devices == 0
            ? Long.MAX_VALUE
            : MemlockNeeds.lockableUnder(host.limits().memlockBytes(), devices);
    long heap = Runtime.getRuntime().maxMemory();
    long besideHeap = Math.max(0, Math.min(host.limitBytes(), host.memoryBytes()) - heap);
    long buffers =
        Math.max(
            MemlockNeeds.LEAST_USEFUL_BYTES / 2,
            LongStream.of(
                    host.directBytes() / 4 * 3,
                    lockable / 4,
                    host.memoryBytes() / 32,
                    besideHeap / 4)
                .min()
                .orElseThrow());
    return new MemoryRequest(
        besideHeap,
        besideHeap,
        heap,
        LIKELY_PEERS,
        Settings.MAX_PINNED_BYTES.in(conf),
        Optional.of(0L),
        Settings.STAGING_BYTES
            .in(conf)
            .or(() -> Optional.of(Math.min(MAX_STAGING_BYTES, buffers / 3))),
        Settings.DIRECTORY_BYTES.in(conf).or(() -> Optional.of(buffers / 3 * 2)));
  }

  public static ServiceLimits limits(SparkConf conf, HostLimits limits, int devices) {
    long heap = Runtime.getRuntime().maxMemory();
    int accepted = Settings.MAX_ACCEPTED_CONNECTIONS.in(conf);
    long connections =
        devices == 0
            ? Math.min(accepted, limits.openFiles() / 2)
            : (long) Math.min(accepted, MAX_CONNECTIONS_ON_A_DEVICE) * devices;
    return new ServiceLimits(
        MAX_APPLICATIONS,
        (int) connections,
        heap / 2,
        heap / 8,
        (int) Math.min(MAX_OPEN_FILES, limits.openFiles() / 8));
  }

  public static int maxExecutors(HostLimits limits) {
    return (int) Math.min(MAX_EXECUTORS, limits.openFiles() / 8);
  }
}
