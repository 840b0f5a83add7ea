package io.rdmashuffle.it.generator;

import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;

/** Measures one job's costs in an executor. */
public final class Meter {
  private static final List<BufferPoolMXBean> POOLS =
      ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
  private static final Peak EXECUTION = new Peak(4, Meter::executionBytes);
  private static final Peak DIRECT = new Peak(10, Meter::directBytes);
  private static final Peak RESIDENT = new Peak(50, Meter::residentBytes);

  private static long threadsBefore;
  private static long collectorMillisBefore;

  private Meter() {}

  static synchronized boolean start() {
    // Only the collector frees the direct buffers that earlier jobs have dropped.
    System.gc();
    List.of(EXECUTION, DIRECT, RESIDENT).forEach(Peak::take);
    threadsBefore = ManagementFactory.getThreadMXBean().getTotalStartedThreadCount();
    collectorMillisBefore = collectorMillis();
    return true;
  }

  static synchronized Map<Cost, Long> stop() {
    Map<Cost, Long> costs = new EnumMap<>(Cost.class);
    costs.put(Cost.PEAK_EXECUTION_BYTES, EXECUTION.take());
    costs.put(Cost.PEAK_DIRECT_BYTES, DIRECT.take());
    costs.put(Cost.PEAK_RESIDENT_BYTES, RESIDENT.take());
    costs.put(
        Cost.THREADS_STARTED,
        ManagementFactory.getThreadMXBean().getTotalStartedThreadCount() - threadsBefore);
    costs.put(Cost.COLLECTOR_MILLIS, collectorMillis() - collectorMillisBefore);
    return costs;
  }

  /** The JDK's direct buffers, and those that Netty keeps count of by itself. */
  public static long directBytes() {
    return Math.max(0, PlatformDependent.usedDirectMemory())
        + POOLS.stream()
            .filter(pool -> pool.getName().equals("direct"))
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum();
  }

  private static long executionBytes() {
    SparkEnv env = SparkEnv.get();
    return env == null || env.memoryManager() == null
        ? 0
        : env.memoryManager().executionMemoryUsed();
  }

  private static long residentBytes() {
    try {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("RssAnon:"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
          .sum();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long collectorMillis() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionTime)
        .sum();
  }
}
