package org.apache.spark.shuffle.rdma.settings;

import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.util.HostLimits;
import org.apache.spark.SparkConf;

/** Turns settings into the options of the transport, the owner and the reducer. */
public final class ComponentOptions {
  private static final int WINDOW_BYTES = 512 << 10;
  private static final int MAX_HEAP_BYTES = 1 << 20;
  private static final int MAX_OPEN_FILES = 4096;

  private ComponentOptions() {}

  /** The options of an executor whose block manager has this host name. */
  public static TransportOptions transport(SparkConf conf, String blockManagerHost) {
    String bind = Settings.TCP_BIND_ADDRESS.in(conf);
    String advertised = Settings.TCP_ADVERTISED_ADDRESS.in(conf);
    boolean bindsAll = bind.matches("[0.:\\[\\]]*");
    return TransportOptions.defaults()
        .withDevices(Settings.DEVICES.in(conf))
        .withPort(Settings.PORT.in(conf), new SparkSettings(conf).portRetries())
        .withTrafficClass(Settings.TRAFFIC_CLASS.in(conf).orElse(-1))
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

  /**
   * The owner's options. It takes at most half of a device's regions, which other programs need
   * too. With tcp, each region of a file holds that file open.
   */
  public static ServeOptions serve(
      SparkConf conf, MemoryPlan plan, HostLimits limits, int deviceRegions, boolean hasTcp) {
    int windowBytes = (int) Math.min(WINDOW_BYTES, plan.stagingBytes() / 2);
    long regions = Math.min(Settings.MAX_REGIONS.in(conf), deviceRegions / 2);
    return new ServeOptions(
        plan.pinnedBytes(),
        (int) (hasTcp ? Math.min(regions, limits.openFiles() / 4) : regions),
        (int) (Settings.REGION_BYTES.in(conf) / limits.pageBytes() * limits.pageBytes()),
        limits.pageBytes(),
        plan.directoryBytes(),
        (int) (plan.stagingBytes() / windowBytes),
        windowBytes,
        Settings.LEASE_TIMEOUT.in(conf));
  }

  public static FetchOptions fetch(SparkConf conf, MemoryPlan plan, ShuffleFormat format) {
    SparkSettings spark = new SparkSettings(conf);
    return new FetchOptions(
        new BufferOptions(
            plan.poolBytes(),
            spark.taskSlots(),
            spark.maxBytesInFlight(),
            MAX_HEAP_BYTES,
            spark.maxInMemoryBytes()),
        new PeerOptions(
            Settings.MAX_PEERS.in(conf),
            Settings.MAX_CONCURRENT_CONNECTS.in(conf),
            Settings.CONNECT_TIMEOUT.in(conf),
            Settings.READ_TIMEOUT.in(conf),
            Settings.FALLBACK.in(conf),
            Settings.RETRY_AFTER.in(conf)),
        format.verifier());
  }

  public static OutputCache outputCache(HostLimits limits) {
    return new OutputCache(
        (int) Math.min(MAX_OPEN_FILES, limits.openFiles() / 8),
        Runtime.getRuntime().maxMemory() / 50,
        System::nanoTime);
  }
}
