package org.apache.spark.shuffle.rdma.settings;

import static org.apache.spark.internal.config.package$.MODULE$;

import io.netty.buffer.ByteBufAllocator;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.internal.config.Network$;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.network.util.TransportConf;
import scala.Option;
import scala.Tuple2;

/** Spark's own settings, read through its declarations, so that their defaults are Spark's. */
public record SparkSettings(SparkConf conf) {
  /** Spark 3.5 has no declaration for this one. */
  public static final String LEAST_OVERHEAD = "spark.executor.minMemoryOverhead";

  private static final int GUESSED_PEERS = 32;
  private static final Pattern DIRECT_MEMORY_OPTION =
      Pattern.compile("-XX:MaxDirectMemorySize=([1-9]\\d{0,8}[kKmMgG]|[1-9]\\d{0,15})\\b");

  /** The settings that an event log shows, without those whose values it hides. */
  public static SparkConf confOfLog(Map<String, String> logged) {
    SparkConf conf = new SparkConf(false);
    logged.forEach(
        (key, value) -> {
          if (!value.endsWith("*(redacted)")) {
            conf.set(key, value, true);
          }
        });
    return conf;
  }

  public long maxBytesInFlight() {
    return number(MODULE$.REDUCER_MAX_SIZE_IN_FLIGHT()) << 20;
  }

  public int maxRequestsInFlight() {
    return (int) number(MODULE$.REDUCER_MAX_REQS_IN_FLIGHT());
  }

  public int maxBlocksPerAddress() {
    return (int) number(MODULE$.REDUCER_MAX_BLOCKS_IN_FLIGHT_PER_ADDRESS());
  }

  public long maxInMemoryBytes() {
    return number(MODULE$.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM());
  }

  public int maxAttemptsOnNettyOom() {
    return (int) number(MODULE$.SHUFFLE_MAX_ATTEMPTS_ON_NETTY_OOM());
  }

  public int lz4BlockBytes() {
    return (int) number(MODULE$.IO_COMPRESSION_LZ4_BLOCKSIZE());
  }

  public int zstdLevel() {
    return (int) number(MODULE$.IO_COMPRESSION_ZSTD_LEVEL());
  }

  /** Spark 3.5 has no declaration for this one. */
  public boolean choosesZstdStrategy() {
    return conf.contains("spark.io.compression.zstd.strategy");
  }

  /** From Spark 4.1, each lzf stream starts a pool of threads unless it is told not to. */
  public CompressionCodec newCodecWithoutThreads() {
    return CompressionCodec$.MODULE$.createCodec(
        conf.clone().set("spark.io.compression.lzf.parallel.enabled", "false"));
  }

  public long forceSpillRecords() {
    return number(MODULE$.SHUFFLE_SPILL_NUM_ELEMENTS_FORCE_SPILL_THRESHOLD());
  }

  /** Before Spark 4.1 there is no such threshold, and setting it does nothing. */
  public long forceSpillBytes() {
    ConfigEntry<?> entry =
        ConfigEntry$.MODULE$.findEntry("spark.shuffle.spill.maxSizeInBytesForSpillThreshold");
    return entry == null ? Long.MAX_VALUE : ((Number) conf.get(entry)).longValue();
  }

  public int bypassPartitions() {
    return (int) number(MODULE$.SHUFFLE_SORT_BYPASS_MERGE_THRESHOLD());
  }

  public boolean usesShuffleService() {
    return flag(MODULE$.SHUFFLE_SERVICE_ENABLED());
  }

  /** Whether executors are let go although their map outputs are still needed. */
  public boolean releasesOwners() {
    return usesShuffleService() && flag(MODULE$.DYN_ALLOCATION_ENABLED());
  }

  public boolean usesOffHeapMemory() {
    return flag(MODULE$.MEMORY_OFFHEAP_ENABLED());
  }

  public boolean copiesFilesInKernel() {
    return flag(MODULE$.SHUFFLE_MERGE_PREFER_NIO());
  }

  public int fileBufferBytes() {
    return (int) number(MODULE$.SHUFFLE_FILE_BUFFER_SIZE()) << 10;
  }

  public long spillBatchRecords() {
    return Math.max(1, number(MODULE$.SHUFFLE_SPILL_BATCH_SIZE()));
  }

  /** Whether shuffle files lie where Spark's block resolver looks for them. */
  public boolean usesLocalDiskIo() {
    ConfigEntry<String> plugin = MODULE$.SHUFFLE_IO_PLUGIN_CLASS();
    return conf.get(plugin).equals(plugin.defaultValueString());
  }

  public boolean migratesShuffleBlocks() {
    return flag(MODULE$.STORAGE_DECOMMISSION_ENABLED())
        && flag(MODULE$.STORAGE_DECOMMISSION_SHUFFLE_BLOCKS_ENABLED());
  }

  /** Spark has no declaration for this one, and its helper differs between versions. */
  int portRetries() {
    return Math.max(0, conf.getInt("spark.port.maxRetries", 16));
  }

  int cores() {
    return (int) number(MODULE$.EXECUTOR_CORES());
  }

  /** The most executors that the settings ask for, or a guess where they leave it open. */
  int likelyPeers() {
    if (flag(MODULE$.DYN_ALLOCATION_ENABLED())) {
      long most = number(MODULE$.DYN_ALLOCATION_MAX_EXECUTORS());
      return most == Integer.MAX_VALUE ? GUESSED_PEERS : (int) most;
    }
    int byCores = conf.getInt("spark.cores.max", 0) / Math.max(1, cores());
    boolean coresTell = byCores > 0 && conf.contains(MODULE$.EXECUTOR_CORES().key());
    return Math.max(
        0, conf.getInt("spark.executor.instances", coresTell ? byCores : GUESSED_PEERS));
  }

  /** What a container is given beside the overhead: the heap, off-heap memory and Python's. */
  long managedBytes() {
    long offHeap = usesOffHeapMemory() ? number(MODULE$.MEMORY_OFFHEAP_SIZE()) : 0;
    boolean isPython =
        conf.getBoolean("spark.yarn.isPython", false)
            || conf.get("spark.kubernetes.resource.type", "").equals("python");
    long pythonMiB = isPython ? conf.getSizeAsMb("spark.executor.pyspark.memory", "0") : 0;
    return offHeap + ((number(MODULE$.EXECUTOR_MEMORY()) + pythonMiB) << 20);
  }

  /** The limit that an executor's JVM will have. */
  long directMemoryBytes() {
    return DIRECT_MEMORY_OPTION
        .matcher(conf.get("spark.executor.extraJavaOptions", ""))
        .results()
        .map(option -> JavaUtils.byteStringAsBytes(option.group(1)))
        .reduce((earlier, later) -> later)
        .orElse(number(MODULE$.EXECUTOR_MEMORY()) << 20);
  }

  /** Of the executor that this process is. */
  public int taskSlots() {
    return slotsOn(ExecutorHosts.cores(conf, ExecutorHosts.commandLine()));
  }

  private int slotsOn(int cores) {
    return (int) Math.max(1, cores / conf.getDouble("spark.task.cpus", 1));
  }

  /** Whether tasks run in the driver's process. */
  public boolean isLocal() {
    return conf.get("spark.master", "").matches("local(\\[.*)?");
  }

  /** One task's share of this process's heap. In local mode, no setting has the cores. */
  public long taskHeapBytes() {
    Runtime runtime = Runtime.getRuntime();
    return runtime.maxMemory() / (isLocal() ? runtime.availableProcessors() : taskSlots());
  }

  /** The same for an executor that these settings would start. */
  public long plannedTaskHeapBytes() {
    return (number(MODULE$.EXECUTOR_MEMORY()) << 20) / slotsOn(cores());
  }

  /** The settings of Spark's own transfer. */
  public TransportConf transportConf() {
    Map<String, String> settings = new HashMap<>();
    for (Tuple2<String, String> setting : conf.getAll()) {
      settings.put(setting._1(), setting._2());
    }
    return new TransportConf("shuffle", new MapConfigProvider(settings));
  }

  /** Where Spark's own transfer keeps the blocks that it has fetched. */
  public ByteBufAllocator blockAllocator() {
    TransportConf transport = transportConf();
    boolean prefersDirect =
        transport.sharedByteBufAllocators()
            ? transport.preferDirectBufsForSharedByteBufAllocators()
            : transport.preferDirectBufs();
    return NettyUtils.getSharedPooledByteBufAllocator(prefersDirect, /* allowCache= */ false);
  }

  /** The longest silence of a peer that Spark's own transfer sits out. */
  Duration networkTimeout() {
    long seconds = number(Network$.MODULE$.NETWORK_TIMEOUT());
    return Duration.ofSeconds(
        Math.max(seconds, conf.getTimeAsSeconds("spark.shuffle.io.connectionTimeout", "0")));
  }

  /** As Spark's cluster managers work it out for an executor's container. */
  public long overheadBytes() {
    return overheadAt(overheadFactor());
  }

  /** Without what Kubernetes adds for the processes of Python or R, which need all of that. */
  public long shareableOverheadBytes() {
    return overheadAt(
        Math.min(overheadFactor(), (Double) conf.get(MODULE$.EXECUTOR_MEMORY_OVERHEAD_FACTOR())));
  }

  private long overheadAt(double factor) {
    Option<Object> chosen = conf.get(MODULE$.EXECUTOR_MEMORY_OVERHEAD());
    if (chosen.isDefined()) {
      return (Long) chosen.get() << 20;
    }
    long heapMiB = number(MODULE$.EXECUTOR_MEMORY());
    long leastMiB = conf.getSizeAsMb(LEAST_OVERHEAD, "384m");
    return Math.max(leastMiB, (long) (heapMiB * factor)) << 20;
  }

  /** Kubernetes has a factor of its own, which its cluster mode raises for Python and R. */
  private double overheadFactor() {
    ConfigEntry<Object> general = MODULE$.EXECUTOR_MEMORY_OVERHEAD_FACTOR();
    if (conf.contains(general.key()) || !conf.get("spark.master", "").startsWith("k8s:")) {
      return (Double) conf.get(general);
    }
    boolean beyondJvm = conf.get("spark.kubernetes.resource.type", "").matches("python|r");
    return conf.getDouble("spark.kubernetes.memoryOverheadFactor", beyondJvm ? 0.4 : 0.1);
  }

  private long number(ConfigEntry<Object> entry) {
    return ((Number) conf.get(entry)).longValue();
  }

  boolean flag(ConfigEntry<Object> entry) {
    return (Boolean) conf.get(entry);
  }
}
