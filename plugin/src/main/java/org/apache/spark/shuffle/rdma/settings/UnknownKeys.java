package org.apache.spark.shuffle.rdma.settings;

import static org.apache.spark.shuffle.rdma.settings.Settings.PREFIX;

import io.rdmashuffle.util.Log;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.SparkConf;

/** Finds keys under our prefix that nothing reads: slips, and those of Mellanox's SparkRDMA. */
public final class UnknownKeys {
  private static final Map<String, String> SPARK_RDMA = new TreeMap<>();

  static {
    replace(Settings.PORT, "executorPort");
    replace(Settings.DEVICES, "device.num");
    replace(Settings.QUEUE_DEPTH, "sendQueueDepth");
    replace(Settings.REGION_BYTES, "shuffleWriteBlockSize");
    replace(
        Settings.BUFFER_POOL_BYTES,
        "maxBufferAllocationSize",
        "preAllocateBuffers",
        "maxAggBlock",
        "maxAggPrealloc");
    replace(
        Settings.CONNECT_TIMEOUT,
        "rdmaCmEventTimeout",
        "resolvePathTimeout",
        "maxConnectionAttempts");
    replace(Settings.READ_TIMEOUT, "partitionLocationFetchTimeout");
    advise("Use spark.reducer.maxSizeInFlight.", "maxBytesInFlight");
    advise(
        "Use %s, which pages the outputs beyond %s."
            .formatted(Settings.ON_DEMAND_PAGING.key(), Settings.MAX_PINNED_BYTES.key()),
        "useOdp");
    advise("Bind the whole executor with numactl or a cpuset.", "cpuList");
    advise("Remove it: the driver uses no RDMA.", "driverPort");
    advise("Remove it: READs are sized by the blocks.", "shuffleReadBlockSize");
    advise("Remove it: the plugin chooses the writer.", "shuffleWriterMethod");
    advise(
        "Remove it: the transport manages this itself.",
        "recvQueueDepth",
        "recvWrSize",
        "swFlowControl",
        "teardownListenTimeout");
    advise(
        "Use the RDMA Shuffle tab and the metrics, which are always on.",
        "collectShuffleReaderStats",
        "collectOdpStats",
        "fetchTimeBucketSizeInMs",
        "fetchTimeNumBuckets");
  }

  private UnknownKeys() {}

  /** Logs the warnings. The driver calls it as the application starts, so it never throws. */
  public static void warn(SparkConf conf) {
    Log log = Log.of(UnknownKeys.class);
    log.guard(() -> warnings(conf).forEach(warning -> log.warn(warning, warning)));
  }

  /** One warning for each such key. None shows a value, which could be a secret. */
  public static List<String> warnings(SparkConf conf) {
    List<String> known = Settings.all().stream().map(Setting::key).toList();
    return Arrays.stream(conf.getAll())
        .map(entry -> entry._1())
        .filter(key -> lower(key).startsWith(PREFIX) && !known.contains(key))
        .sorted()
        .map(key -> warning(key, known))
        .toList();
  }

  /** What to do about each of SparkRDMA's keys, by its name without the prefix. */
  static Map<String, String> sparkRdmaAdvice() {
    return Collections.unmodifiableMap(SPARK_RDMA);
  }

  private static String warning(String key, List<String> known) {
    for (Map.Entry<String, String> old : SPARK_RDMA.entrySet()) {
      if (key.equalsIgnoreCase(PREFIX + old.getKey())) {
        return "%s is a setting of SparkRDMA, and is ignored. %s".formatted(key, old.getValue());
      }
    }
    String typed = lower(key).substring(PREFIX.length());
    String nearest =
        Collections.min(
            known,
            Comparator.comparingDouble(
                name -> distance(typed, lower(name).substring(PREFIX.length()))));
    return "%s is not a setting, and is ignored. The nearest is %s.".formatted(key, nearest);
  }

  /** A name that was cut short, such as "fallback", is nearer than its missing letters suggest. */
  private static double distance(String typed, String name) {
    double edits = LevenshteinDistance.getDefaultInstance().apply(typed, name);
    return edits / Math.max(typed.length(), name.length()) - (name.contains(typed) ? 1 : 0);
  }

  private static String lower(String text) {
    return text.toLowerCase(Locale.ROOT);
  }

  private static void replace(Setting<?> replacement, String... names) {
    advise("Use " + replacement.key() + ".", names);
  }

  private static void advise(String advice, String... names) {
    for (String name : names) {
      SPARK_RDMA.put(name, advice);
    }
  }
}
