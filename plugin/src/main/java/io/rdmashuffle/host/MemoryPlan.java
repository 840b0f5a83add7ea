package io.rdmashuffle.host;

import io.rdmashuffle.host.OwnerBounds.Source;
import java.io.IOException;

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
  /** The budget on tcp alone, which stands for none. */
  public static final long NO_BUDGET = 1L << 50;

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

  private record Buffers(int pool, long staging, long directory) {
    /** The default sizes take half of the allowance. */
    static Buffers of(MemoryRequest request, long allowance, int cores) {
      long mostStaging = Math.max(128 * MIB, cores * STAGING_BYTES_PER_CORE);
      return new Buffers(
          Math.toIntExact(request.poolBytes().orElse(Math.min(allowance / 4, 256 * MIB))),
          request.stagingBytes().orElse(Math.min(allowance / 8, mostStaging)),
          request.directoryBytes().orElse(Math.min(allowance / 8, 512 * MIB)));
    }

    long bytes() {
      return pool + staging + directory;
    }
  }

  /** What is left for map outputs, with each page counted once. */
  private record Outputs(Source source, long pinnable, long base, long pageTables) {
    static Outputs inContainer(
        MemoryRequest request, ExecutorHost host, Devices devices, long fixed, long left) {
      long beside = request.pinnedBytes().map(set -> set / devices.count).orElse(left / 4);
      // Explicit sizes leave less. Spark needs most of the rest.
      long spare = overheadOf(request, host, 0) - fixed - beside;
      long tables = devices.page ? Math.max(0, Math.min(left / 4 * 3, spare / 4)) : 0;
      return new Outputs(sourceOf(request, Source.OVERHEAD), left - tables, fixed, tables);
    }

    /**
     * Only a host service can have a limit of its own here. Files that it brings back from disk
     * count against that.
     */
    static Outputs onBareHost(
        MemoryRequest request, ExecutorHost host, Devices devices, long fixed, long left) {
      long memory = host.memoryBytes();
      Source source = sourceOf(request, Source.HOST);
      long base = fixed + (source == Source.HOST ? Math.min(left, memory / 100) : 0);
      long most = Math.min(base + PinLedger.growthOf(memory), PinLedger.shareOf(memory));
      most = host.limitBytes() < memory ? Math.min(most, fixed + left) : most;
      return new Outputs(
          source,
          Math.max(0, most - fixed),
          base,
          devices.page ? memory / MAPPED_PER_TABLE_BYTE : 0);
    }
  }

  /** Throws IOException if the memlock limit is too low. */
  public static MemoryPlan of(MemoryRequest request, ExecutorHost host, Devices devices)
      throws IOException {
    int count = devices.count;
    long memlock = host.limits().memlockBytes();
    long lockable = count == 0 ? Long.MAX_VALUE : MemlockNeeds.lockableUnder(memlock, count);
    // Under a limit that was set by hand, a set budget takes from what the limit leaves.
    long setAside =
        host.deployment() == Deployment.CONTAINER && count > 0
            ? request.pinnedBytes().orElse(0L) / count
            : 0;
    long share = atLeastUseful((long) (overheadOf(request, host, setAside) * SHARE_OF_OVERHEAD));
    long permitted = atLeastUseful(Math.min(lockable, host.directBytes() / 4));
    Buffers buffers = Buffers.of(request, Math.min(share, permitted), host.cores());
    if (buffers.bytes() > lockable) {
      throw new IOException(
          "The memlock limit is %s KiB, and the buffers alone need a limit of %s KiB. %s"
              .formatted(
                  memlock >> 10,
                  MemlockNeeds.limitFor(buffers.bytes(), count) >> 10,
                  HostLimits.memlockRemedy()));
    }
    if (count == 0) {
      // Nothing is pinned, so only the counts bound what is registered.
      long any = request.pinnedBytes().orElse(NO_BUDGET);
      return new MemoryPlan(
          0,
          sourceOf(request, Source.OVERHEAD),
          any,
          any,
          buffers.pool,
          buffers.staging,
          buffers.directory,
          0,
          0,
          0);
    }

    long queues = devices.queueBytesPerPeer * request.peers() + COMPLETION_QUEUE_BYTES * count;
    long fixed = buffers.bytes() + queues;
    long left = Math.max(0, share - fixed);
    Outputs outputs =
        host.offersItsMemory()
            ? Outputs.onBareHost(request, host, devices, fixed, left)
            : Outputs.inContainer(request, host, devices, fixed, left);
    long asked = request.pinnedBytes().orElse(outputs.pinnable * count);
    // An adapter's queues count against the limit too, and may need more than their quarter of it.
    long underMemlock = Math.min(lockable, (memlock - queues) / count) - buffers.bytes();
    return new MemoryPlan(
        count,
        outputs.source,
        Math.min(asked, Math.max(0, underMemlock) * count),
        asked,
        buffers.pool,
        buffers.staging,
        buffers.directory,
        queues,
        outputs.base,
        outputs.pageTables * MAPPED_PER_TABLE_BYTE / count);
  }

  /** A container's limit may leave less than the settings say. */
  private static long overheadOf(MemoryRequest request, ExecutorHost host, long setAside) {
    return Math.min(
        request.shareableBytes(), host.limitBytes() - request.managedBytes() - setAside);
  }

  private static long atLeastUseful(long bytes) {
    return Math.max(MemlockNeeds.LEAST_USEFUL_BYTES, bytes);
  }

  private static Source sourceOf(MemoryRequest request, Source byDefault) {
    return request.pinnedBytes().isPresent() ? Source.SETTING : byDefault;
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
