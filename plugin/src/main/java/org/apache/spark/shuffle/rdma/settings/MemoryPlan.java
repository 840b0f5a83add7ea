package org.apache.spark.shuffle.rdma.settings;

import io.rdmashuffle.util.MemlockNeeds;
import io.rdmashuffle.util.PinLedger;
import io.rdmashuffle.util.Platform;
import java.io.IOException;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.PinTerms.Source;

/**
 * How an executor's native memory is shared out. Pinned pages count against a container's limit and
 * cannot be reclaimed, so there all parts together take 40% of the memory overhead by default. The
 * buffers also keep to an eighth of the JVM's direct memory, which a job's blocks need. Where
 * nothing limits the executor, the pin budget follows the host's memory.
 *
 * @param devices that pin, so zero on tcp alone
 * @param pinnedBytes for map outputs, charged once for each device
 * @param askedBytes what that would be without a memlock limit
 * @param queueBytes for the connections to as many peers as the application is likely to have
 * @param baseBytes what the executor keeps of its host's share, pinned or not
 * @param pagedBytes the most that may be mapped for on-demand paging
 */
public record MemoryPlan(
    int devices,
    Source source,
    long pinnedBytes,
    long askedBytes,
    int poolBytes,
    long stagingBytes,
    long directoryBytes,
    long queueBytes,
    long baseBytes,
    long pagedBytes) {
  private static final long MIB = 1 << 20;
  private static final double SHARE_OF_OVERHEAD = 0.4;
  private static final long STAGING_BYTES_PER_CORE = 8 * MIB;
  private static final long COMPLETION_QUEUE_BYTES = 2 * MIB;

  /** Each GiB that is mapped costs about 8 MiB of the kernel's and a device's tables. */
  private static final int MAPPED_PER_TABLE_BYTE = 128;

  /**
   * What the transport brings.
   *
   * @param count of devices that pin
   * @param queueBytesPerPeer over all devices and both directions
   * @param page whether outputs beyond the pin budget are to be paged on demand
   */
  public record Devices(int count, long queueBytesPerPeer, boolean page) {}

  /** Throws IOException if the memlock limit is too low. */
  public static MemoryPlan of(SparkConf conf, ExecutorHost host, Devices devices)
      throws IOException {
    SparkSettings spark = new SparkSettings(conf);
    int count = devices.count;
    long memlock = host.limits().memlockBytes();
    Optional<Long> chosen = Settings.MAX_PINNED_BYTES.in(conf);
    // A limit that was set by hand may leave less than the overhead, and a set budget takes from
    // it.
    long underLimit = host.limitBytes() - spark.managedBytes();
    long setAside =
        host.platform() == Platform.CONTAINER && count > 0 ? chosen.orElse(0L) / count : 0;
    long overhead = Math.min(spark.overheadBytes(), underLimit - setAside);
    long wanted = Math.max(MemlockNeeds.LEAST_USEFUL_BYTES, (long) (overhead * SHARE_OF_OVERHEAD));
    long lockable = count == 0 ? Long.MAX_VALUE : MemlockNeeds.lockableUnder(memlock, count);
    // The three buffers are direct memory, and take half of the allowance.
    long permitted = Math.min(lockable, host.directBytes() / 4);
    long allowance = Math.min(wanted, Math.max(permitted, MemlockNeeds.LEAST_USEFUL_BYTES));
    long mostStaging = Math.max(128 * MIB, host.cores() * STAGING_BYTES_PER_CORE);
    int pool =
        Math.toIntExact(
            Settings.BUFFER_POOL_BYTES.in(conf).orElse(Math.min(allowance / 4, 256 * MIB)));
    long staging = Settings.STAGING_BYTES.in(conf).orElse(Math.min(allowance / 8, mostStaging));
    long directory = Settings.DIRECTORY_BYTES.in(conf).orElse(Math.min(allowance / 8, 512 * MIB));
    long buffers = pool + staging + directory;
    if (buffers > lockable) {
      throw new IOException(
          ("The memlock limit is %s KiB, and the buffers alone need a limit of %s KiB. Raise it to"
                  + " unlimited: ulimit -l, LimitMEMLOCK under systemd, or IPC_LOCK in a container.")
              .formatted(memlock >> 10, MemlockNeeds.limitFor(buffers, count) >> 10));
    }
    Source source = chosen.isPresent() ? Source.SETTING : Source.OVERHEAD;
    if (count == 0) {
      // Nothing is pinned, so only the counts bound what is registered.
      long any = chosen.orElse(1L << 50);
      return new MemoryPlan(0, source, any, any, pool, staging, directory, 0, 0, 0);
    }

    int peers = Math.min(spark.likelyPeers(), Settings.MAX_PEERS.in(conf));
    long queues = devices.queueBytesPerPeer * peers + COMPLETION_QUEUE_BYTES * count;
    long fixed = buffers + queues;
    long outputs = Math.max(0, wanted - fixed);
    long base = fixed;
    long tables = 0;
    if (devices.page && !host.offersItsMemory()) {
      long beside = chosen.isPresent() ? chosen.get() / count : outputs / 4;
      // Explicit sizes leave less. Spark needs most of the rest.
      long room = Math.min(spark.overheadBytes(), underLimit);
      tables = Math.max(0, Math.min(outputs / 4 * 3, (room - fixed - beside) / 4));
      outputs -= tables;
    }
    if (chosen.isEmpty() && host.offersItsMemory()) {
      source = Source.HOST;
      base += Math.min(outputs, host.memoryBytes() / 100);
      long most = base + PinLedger.growthOf(host.memoryBytes());
      outputs = Math.max(0, Math.min(most, PinLedger.shareOf(host.memoryBytes())) - fixed);
    }
    if (devices.page && host.offersItsMemory()) {
      tables = host.memoryBytes() / MAPPED_PER_TABLE_BYTE;
    }
    long asked = chosen.orElse(outputs * count);
    // An adapter's queues count against the limit too, and may need more than their quarter of it.
    long forOutputs = Math.min(lockable, (memlock - queues) / count) - buffers;
    long pinned = Math.min(asked, Math.max(0, forOutputs) * count);
    long paged = tables * MAPPED_PER_TABLE_BYTE / count;
    return new MemoryPlan(
        count, source, pinned, asked, pool, staging, directory, queues, base, paged);
  }

  /** Everything but the map outputs. */
  public long fixedBytes() {
    return poolBytes + stagingBytes + directoryBytes + queueBytes;
  }

  /** The most memory that all parts take. A page is there once, though each device is charged. */
  public long residentBytes() {
    return fixedBytes() + (devices == 0 ? 0 : pinnedBytes / devices);
  }

  public boolean followsHost() {
    return source == Source.HOST;
  }

  /** Whether a higher memlock limit would give more. */
  public boolean limitedByMemlock() {
    return pinnedBytes < askedBytes;
  }
}
