package org.apache.spark.shuffle.rdma.settings;

import java.io.IOException;
import java.util.Optional;
import org.apache.spark.SparkConf;

/**
 * How an executor's native memory is shared out. Pinned pages count against a container's limit and
 * cannot be reclaimed, so by default all four parts together take 40% of the memory overhead.
 *
 * @param pinnedBytes for map outputs, charged once for each device
 * @param limitedByMemlock whether a higher memlock limit would give more
 */
public record MemoryPlan(
    long pinnedBytes,
    int poolBytes,
    long stagingBytes,
    long directoryBytes,
    boolean limitedByMemlock) {
  private static final long MIB = 1 << 20;
  private static final double SHARE_OF_OVERHEAD = 0.4;

  /** With less, Spark's own transfer is the better choice. */
  private static final long LEAST_USEFUL_BYTES = 16 * MIB;

  /**
   * Plans for this many pinning devices, which is zero on tcp alone.
   *
   * @throws IOException if the memlock limit is too low
   */
  public static MemoryPlan of(SparkConf conf, HostLimits limits, int devices) throws IOException {
    long wanted = Math.max(LEAST_USEFUL_BYTES, (long) (overheadBytes(conf) * SHARE_OF_OVERHEAD));
    // A quarter of the limit is left for the devices' queues and the connections' buffers.
    long lockable = devices == 0 ? Long.MAX_VALUE : limits.memlockBytes() / 4 * 3 / devices;
    long allowance = Math.min(wanted, Math.max(lockable, LEAST_USEFUL_BYTES));
    long pool = Settings.BUFFER_POOL_BYTES.in(conf).orElse(Math.min(allowance / 4, 256 * MIB));
    long staging = Settings.STAGING_BYTES.in(conf).orElse(Math.min(allowance / 8, 128 * MIB));
    long directory = Settings.DIRECTORY_BYTES.in(conf).orElse(Math.min(allowance / 8, 512 * MIB));
    long fixed = pool + staging + directory;
    if (fixed > lockable) {
      throw new IOException(
          ("The memlock limit is %s KiB, and the buffers alone need a limit of %s KiB. Raise it to"
                  + " unlimited: ulimit -l, LimitMEMLOCK under systemd, or IPC_LOCK in a container.")
              .formatted(limits.memlockBytes() >> 10, limitFor(fixed, devices) >> 10));
    }
    Optional<Long> chosen = Settings.MAX_PINNED_BYTES.in(conf);
    if (devices == 0) {
      // Nothing is pinned, so only the counts bound what is registered.
      return new MemoryPlan(chosen.orElse(1L << 50), (int) pool, staging, directory, false);
    }
    long asked = chosen.orElse(Math.max(0, wanted - fixed) * devices);
    long pinned = Math.min(asked, (lockable - fixed) * devices);
    return new MemoryPlan(pinned, (int) pool, staging, directory, pinned < asked);
  }

  /** The lowest memlock limit that the default settings start under. Needs no Spark. */
  public static long leastMemlockBytes(int devices) {
    return limitFor(LEAST_USEFUL_BYTES / 2, devices);
  }

  /** In whole KiB, as ulimit takes it. */
  private static long limitFor(long lockedBytes, int devices) {
    return (lockedBytes * devices / 3 * 4 / 1024 + 1) * 1024;
  }

  /** As Spark's cluster managers work it out for an executor's container. */
  static long overheadBytes(SparkConf conf) {
    if (conf.contains("spark.executor.memoryOverhead")) {
      return conf.getSizeAsMb("spark.executor.memoryOverhead") * MIB;
    }
    long heap = conf.getSizeAsMb("spark.executor.memory", "1g");
    double factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1);
    long least = conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m");
    return Math.max(least, (long) (heap * factor)) * MIB;
  }
}
