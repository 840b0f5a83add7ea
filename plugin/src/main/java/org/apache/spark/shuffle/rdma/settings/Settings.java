package org.apache.spark.shuffle.rdma.settings;

import static org.apache.spark.shuffle.rdma.settings.ValueTypes.BOOLEAN;
import static org.apache.spark.shuffle.rdma.settings.ValueTypes.HOST;
import static org.apache.spark.shuffle.rdma.settings.ValueTypes.TIME;
import static org.apache.spark.shuffle.rdma.settings.ValueTypes.number;
import static org.apache.spark.shuffle.rdma.settings.ValueTypes.orAuto;
import static org.apache.spark.shuffle.rdma.settings.ValueTypes.size;

import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.transport.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.Setting.ValueType;

/** Every setting. docs/configuration.md is generated from these declarations. */
public final class Settings {
  public static final String PREFIX = "spark.shuffle.rdma.";

  private static final List<Setting<?>> ALL = new ArrayList<>();

  public static final Setting<Boolean> ENABLED =
      declare(
          "enabled",
          "true",
          BOOLEAN,
          "With `false`, Spark's own shuffle runs unchanged and no native code is loaded.");

  public static final Setting<List<Kind>> TRANSPORTS =
      declare(
          "transports",
          "verbs",
          ValueTypes.KINDS,
          "In order of preference. Two executors use the first that both have. `tcp` is not RDMA.");

  public static final Setting<Boolean> FALLBACK =
      declare(
          "fallback.enabled",
          "true",
          BOOLEAN,
          "With `false`, a remote block that no transport can move is a fetch failure, with the"
              + " reason, and is not left to Spark's own transfer.");

  public static final Setting<List<String>> DEVICES =
      declare(
          "devices",
          "",
          ValueTypes.NAMES,
          "RDMA devices, interfaces or subnets to use. Empty chooses from the active ports.");

  public static final Setting<Integer> PORT =
      declare(
          "port",
          "0",
          number(0, 65535),
          "The port to listen on, or 0 for any. `spark.port.maxRetries` later ones are tried.");

  public static final Setting<Optional<Integer>> TRAFFIC_CLASS =
      declare(
          "trafficClass",
          "auto",
          orAuto(number(0, 255)),
          "The RoCE traffic class: the DSCP times 4, plus the ECN bits. `auto` leaves the device's.");

  public static final Setting<Optional<Duration>> ACK_TIMEOUT =
      declare(
          "ackTimeout",
          "auto",
          orAuto(ValueTypes.SHORT_TIME),
          "How long a device waits for an acknowledgement before it sends a packet again. `auto`"
              + " leaves the choice to the kernel.");

  public static final Setting<Boolean> RELAXED_ORDERING =
      declare(
          "relaxedOrdering",
          "false",
          BOOLEAN,
          "Asks for PCIe's relaxed ordering on all that peers READ, and not only on the buffer pool."
              + " Up to ConnectX-6, that makes registering much slower.");

  public static final Setting<Optional<Long>> MAX_PINNED_BYTES =
      declare(
          "maxPinnedBytes",
          "auto",
          orAuto(size("0", "1p")),
          "The budget of an executor, or of the host service, for pinned map outputs. Outputs beyond it are paged or staged."
              + " `auto` follows the host's memory, or the memory overhead in a container.");

  public static final Setting<Boolean> ON_DEMAND_PAGING =
      declare(
          "onDemandPaging",
          "false",
          BOOLEAN,
          "Registers outputs beyond the pin budget without pinning them, so that they too are READ"
              + " `direct`. It stays off, and says why, if the device fails a self-test or a"
              + " container could be killed for it.");

  public static final Setting<Optional<Long>> BUFFER_POOL_BYTES =
      declare(
          "bufferPoolBytes",
          "auto",
          orAuto(size("256k", "1000m")),
          "The buffers that READs land in, and so the cap on an executor's bytes in flight.");

  public static final Setting<Optional<Long>> STAGING_BYTES =
      declare(
          "stagingBytes",
          "auto",
          orAuto(size("64k", "4g")),
          "The windows through which an executor serves outputs that are not registered.");

  public static final Setting<Optional<Long>> DIRECTORY_BYTES =
      declare(
          "directoryBytes",
          "auto",
          orAuto(size("0", "64g")),
          "The bound on an executor's directory. Outputs that it has no room for are staged.");

  public static final Setting<Long> REGION_BYTES =
      declare(
          "regionBytes",
          "256m",
          size("64k", "1000m"),
          "The longest region of a file. An output of more than 64 regions is staged.");

  public static final Setting<Integer> MAX_REGIONS =
      declare(
          "maxRegions",
          "16384",
          number(2, 32768),
          "The most regions, and so mappings, for an executor's outputs and directory. It takes no more than half of what the device allows.");

  public static final Setting<Optional<Boolean>> VERIFY_CHECKSUMS =
      declare(
          "verifyChecksums",
          "auto",
          orAuto(BOOLEAN),
          "Checks each block against Spark's stored checksum before it is decoded. `auto` does so"
              + " unless the codec is lz4, which has a check of its own, and `spark.shuffle.detectCorrupt.useExtraMemory` is off."
              + " It needs `spark.shuffle.checksum.enabled`, which is on by default.");

  public static final Setting<Boolean> WRITER =
      declare(
          "writer.enabled",
          "true",
          BOOLEAN,
          "With `false`, Spark's writers write every map output. The files have the same format either way.");
  public static final Setting<Boolean> DECODER =
      declare(
          "decoder.enabled",
          "true",
          BOOLEAN,
          "With `false`, Spark's codec streams and deserializers decode every block.");
  public static final Setting<Boolean> COMBINER =
      declare(
          "combiner.enabled",
          "true",
          BOOLEAN,
          "With `false`, Spark combines the records of `reduceByKey`, `groupByKey` and the like on both sides, and writes those that it has combined.");
  public static final Setting<Boolean> SORT =
      declare(
          "sort.enabled",
          "true",
          BOOLEAN,
          "With `false`, Spark's sorter sorts the records of a shuffle that has a key ordering.");
  public static final Setting<Duration> CONNECT_TIMEOUT =
      declare(
          "connectTimeout",
          "15s",
          TIME,
          "The deadline for getting a peer's endpoint record, and again for connecting to it. With the fallback off, the default rises to `spark.network.timeout`.");

  public static final Setting<Duration> READ_TIMEOUT =
      declare(
          "readTimeout",
          "30s",
          TIME,
          "The deadline of a chain of READs or a staging request. A peer whose transfers keep"
              + " taking over a quarter of it counts as slow. With the fallback off, the default rises to `spark.network.timeout`.");

  public static final Setting<Duration> REGISTER_TIMEOUT =
      declare(
          "registerTimeout",
          "1s",
          TIME,
          "How long a map task waits for the devices to register its output. Registering then goes"
              + " on without it, and no task waits until the devices have caught up.");

  public static final Setting<Duration> LEASE_TIMEOUT =
      declare("leaseTimeout", "30s", TIME, "How long a reducer may hold a staging window.");

  public static final Setting<Duration> RETRY_AFTER =
      declare(
          "retryAfter",
          "30s",
          TIME,
          "How long a failed peer's blocks take the fallback before it is tried again. Each further"
              + " failure doubles this, up to 32 times as long.");

  public static final Setting<Duration> IDLE_TIMEOUT =
      declare("idleTimeout", "5min", TIME, "How long a connection may be unused before it closes.");

  public static final Setting<Integer> MAX_PEERS =
      declare(
          "maxPeers",
          "1024",
          number(1, 16384),
          "The most peers that an executor is connected to, with one connection for each rail.");

  public static final Setting<Integer> MAX_CONCURRENT_CONNECTS =
      declare(
          "maxConcurrentConnects",
          "16",
          number(1, 256),
          "The most peers that an executor is connecting to at once.");

  public static final Setting<Integer> MAX_ACCEPTED_CONNECTIONS =
      declare(
          "maxAcceptedConnections",
          "4096",
          number(1, 1 << 20),
          "The most connections that an executor accepts on tcp, or on each device, where the queues may allow fewer.");

  public static final Setting<Integer> QUEUE_DEPTH =
      declare(
          "queueDepth",
          "256",
          number(1, 16384),
          "The most READs posted on one queue pair, if the device allows so many.");

  public static final Setting<String> TCP_BIND_ADDRESS =
      declare("tcp.bindAddress", "", HOST, "The address that tcp listens on. Empty is all.");

  public static final Setting<String> TCP_ADVERTISED_ADDRESS =
      declare(
          "tcp.advertisedAddress",
          "",
          HOST,
          "The address that peers are told. Empty is the bound one, or else the block manager's.");

  public static final Setting<Integer> TCP_ADVERTISED_PORT =
      declare(
          "tcp.advertisedPort",
          "0",
          number(0, 65535),
          "The port that peers are told. 0 is the bound one.");

  public static final Setting<Integer> TCP_SOCKETS_PER_PEER =
      declare("tcp.socketsPerPeer", "2", number(1, 16), "The sockets to each tcp peer.");

  public static final Setting<Integer> TCP_THREADS =
      declare("tcp.threads", "2", number(1, 128), "The threads that serve all sockets.");

  public static final Setting<String> SERVICE_SOCKET =
      declare(
          "service.socket",
          Notice.DEFAULT_SOCKET,
          ValueTypes.SOCKET,
          "The Unix socket on which the host service listens, and executors look for it. Empty means that there is none.");
  public static final Setting<Integer> SERVICE_METRICS_PORT =
      declare(
          "service.metricsPort",
          "0",
          number(0, 65535),
          "The port on which the host service answers Prometheus, at `tcp.bindAddress`. With 0 it does not.");
  public static final Setting<Duration> REPORT_INTERVAL =
      declare(
          "reportInterval",
          "3s",
          TIME,
          "How often an executor whose counters have changed sends them to the driver.");

  private Settings() {}

  /** In the order of their declaration. */
  public static List<Setting<?>> all() {
    return List.copyOf(ALL);
  }

  /** Throws IllegalArgumentException for the first wrong value. */
  public static void validate(SparkConf conf) {
    ALL.forEach(setting -> setting.in(conf));
  }

  private static <T> Setting<T> declare(
      String name, String defaultText, ValueType<T> type, String description) {
    Setting<T> setting = new Setting<>(PREFIX + name, defaultText, type, description);
    ALL.add(setting);
    return setting;
  }
}
