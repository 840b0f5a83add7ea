package org.apache.spark.shuffle.rdma.settings;

import io.rdmashuffle.util.HostLimits;
import io.rdmashuffle.util.MemlockNeeds;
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

  /**
   * Plans for this many pinning devices, which is zero on tcp alone.
   *
   * @throws IOException if the memlock limit is too low
   */
  public static MemoryPlan of(SparkConf conf, HostLimits limits, int devices) throws IOException {
    long wanted =
        Math.max(
            MemlockNeeds.LEAST_USEFUL_BYTES,
            (long) (new SparkSettings(conf).overheadBytes() * SHARE_OF_OVERHEAD));
    long lockable =
        devices == 0 ? Long.MAX_VALUE : MemlockNeeds.lockableUnder(limits.memlockBytes(), devices);
    long allowance = Math.min(wanted, Math.max(lockable, MemlockNeeds.LEAST_USEFUL_BYTES));
    long pool = Settings.BUFFER_POOL_BYTES.in(conf).orElse(Math.min(allowance / 4, 256 * MIB));
    long staging = Settings.STAGING_BYTES.in(conf).orElse(Math.min(allowance / 8, 128 * MIB));
    long directory = Settings.DIRECTORY_BYTES.in(conf).orElse(Math.min(allowance / 8, 512 * MIB));
    long fixed = pool + staging + directory;
    if (fixed > lockable) {
      throw new IOException(
          ("The memlock limit is %s KiB, and the buffers alone need a limit of %s KiB. Raise it to"
                  + " unlimited: ulimit -l, LimitMEMLOCK under systemd, or IPC_LOCK in a container.")
              .formatted(limits.memlockBytes() >> 10, MemlockNeeds.limitFor(fixed, devices) >> 10));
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
}
