package org.apache.spark.shuffle.rdma.settings;

import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.MemoryPlan;
import io.rdmashuffle.host.MemoryRequest;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.util.Scheduler;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.NettyUtils;

/** Turns settings into the options of the transport, the owner and the reducer. */
public final class ComponentOptions {
  private static final int WINDOW_BYTES = 512 << 10;
  private static final int LEAST_WINDOW_BYTES = 128 << 10;

  /** So that a thread has one to fill while reducers READ and release the others. */
  private static final int WINDOWS_PER_THREAD = 4;

  /** A thread may wait for the disk, so even one core has use for several. */
  private static final int LEAST_DISK_THREADS = 4;

  private static final int MOST_DISK_THREADS = 64;

  private static final int MAX_OPEN_FILES = 128;
  private static final long MAX_CACHE_BYTES = 32 << 20;

  private ComponentOptions() {}

  /** The options of an executor whose block manager has this host name. */
  public static TransportOptions transport(SparkConf conf, String blockManagerHost) {
    String bind = Settings.TCP_BIND_ADDRESS.in(conf);
    String advertised = Settings.TCP_ADVERTISED_ADDRESS.in(conf);
    boolean bindsAll = bind.matches("[0.:\\[\\]]*");
    TransportOptions defaults = TransportOptions.defaults();
    return Settings.ACK_TIMEOUT
        .in(conf)
        .map(defaults::withAckTimeout)
        .orElse(defaults)
        .withDevices(Settings.DEVICES.in(conf))
        .withPort(Settings.PORT.in(conf), new SparkSettings(conf).portRetries())
        .withTrafficClass(Settings.TRAFFIC_CLASS.in(conf).orElse(-1))
        .withRelaxedOrdering(Settings.RELAXED_ORDERING.in(conf))
        .withQueueDepth(Settings.QUEUE_DEPTH.in(conf))
        .withMaxAcceptedConnections(Settings.MAX_ACCEPTED_CONNECTIONS.in(conf))
        .withIdleTimeout(Settings.IDLE_TIMEOUT.in(conf))
        // An executor listens before it publishes its record, so a refusal means that it has gone.
        .withWaitForListener(false)
        .withTcpBindHost(bind)
        .withTcpAdvertised(
            advertised.isEmpty() && bindsAll ? blockManagerHost : advertised,
            Settings.TCP_ADVERTISED_PORT.in(conf))
        .withTcpSocketsPerPeer(Settings.TCP_SOCKETS_PER_PEER.in(conf))
        .withTcpThreads(Settings.TCP_THREADS.in(conf));
  }

  public static MemoryRequest memory(SparkConf conf) {
    SparkSettings spark = new SparkSettings(conf);
    return new MemoryRequest(
        spark.overheadBytes(),
        spark.shareableOverheadBytes(),
        spark.managedBytes(),
        Math.min(spark.likelyPeers(), Settings.MAX_PEERS.in(conf)),
        Settings.MAX_PINNED_BYTES.in(conf),
        Settings.BUFFER_POOL_BYTES.in(conf),
        Settings.STAGING_BYTES.in(conf),
        Settings.DIRECTORY_BYTES.in(conf));
  }

  /**
   * The owner's options. It takes at most half of a device's regions, which other programs need
   * too.
   */
  public static ServeOptions serve(
      SparkConf conf,
      MemoryPlan plan,
      ExecutorHost host,
      int deviceRegions,
      Paging paging,
      PinAllowance allowance) {
    HostLimits limits = host.limits();
    long forEachCore =
        Long.highestOneBit(
            plan.stagingBytes() / WINDOWS_PER_THREAD / Math.min(MOST_DISK_THREADS, host.cores()));
    long preferred = Math.max(LEAST_WINDOW_BYTES, Math.min(WINDOW_BYTES, forEachCore));
    int windowBytes = (int) Math.min(preferred, plan.stagingBytes() / 2);

    return new ServeOptions(
        plan.pinnedBytes(),
        Math.min(Settings.MAX_REGIONS.in(conf), deviceRegions / 2),
        (int) (Settings.REGION_BYTES.in(conf) / limits.pageBytes() * limits.pageBytes()),
        limits.pageBytes(),
        plan.directoryBytes(),
        (int) (plan.stagingBytes() / windowBytes),
        windowBytes,
        Settings.LEASE_TIMEOUT.in(conf),
        paging,
        plan.pagedBytes(),
        allowance);
  }

  /** The threads that copy blocks to staging windows. */
  public static int diskThreads(ExecutorHost host) {
    return Math.max(LEAST_DISK_THREADS, Math.min(MOST_DISK_THREADS, host.cores()));
  }

  public static FetchOptions fetch(SparkConf conf, MemoryPlan plan, ShuffleFormat format) {
    SparkSettings spark = new SparkSettings(conf);
    return new FetchOptions(
        new BufferOptions(
            plan.poolBytes(),
            spark.taskSlots(),
            spark.maxBytesInFlight(),

            // The other half is for the pool, Spark's own transfer and the JDK's temporary buffers.
            NettyUtils.freeDirectMemory() / 2,
            spark.maxInMemoryBytes()),
        new PeerOptions(
            Settings.MAX_PEERS.in(conf),
            Settings.MAX_CONCURRENT_CONNECTS.in(conf),
            deadline(Settings.CONNECT_TIMEOUT, conf),
            deadline(Settings.READ_TIMEOUT, conf),
            Settings.FALLBACK.in(conf),
            Settings.RETRY_AFTER.in(conf)),
        cacheBytes(128),
        format.verifier());
  }

  /**
   * With a fallback, giving up early costs nothing. Without one it fails a job that Spark would
   * save.
   */
  private static Duration deadline(Setting<Duration> setting, SparkConf conf) {
    Duration ours = setting.in(conf);
    if (Settings.FALLBACK.in(conf) || conf.contains(setting.key())) {
      return ours;
    }
    return Collections.max(List.of(ours, new SparkSettings(conf).networkTimeout()));
  }

  public static OutputCache outputCache(HostLimits limits, Scheduler timer) {
    int files = (int) Math.min(MAX_OPEN_FILES, limits.openFiles() / 64);
    return new OutputCache(new DescriptorCache(files, timer), cacheBytes(256), timer::nanoTime);
  }

  /** Spark's memory manager does not know of the caches, so each has a sliver of the heap. */
  private static long cacheBytes(int partsOfHeap) {
    return Math.min(MAX_CACHE_BYTES, Runtime.getRuntime().maxMemory() / partsOfHeap);
  }
}
