package io.rdmashuffle.it.features;

import io.rdmashuffle.it.generator.Meter;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;

/** What an executor holds at one moment, as its JVM, Spark and the kernel tell it. */
record Usage(long heap, long nativeMemory, long executionMemory, long descriptors, long disk)
    implements Serializable {
  /** A full collection then leaves only what is strongly reachable. */
  static final String JVM_OPTIONS =
      "-XX:+UseG1GC -XX:MarkSweepDeadRatio=0 -XX:SoftRefLRUPolicyMSPerMB=0";

  private static final Duration READ_AHEAD = Duration.ofMillis(150);
  private static final Map<String, Usage> PEAKS = new LinkedHashMap<>();

  /** A meeting at which the executor notes its usage, under the name of the job's phase. */
  static Meeting meter(String phase, int tasks) {
    return Meeting.of(tasks, () -> note(phase));
  }

  static synchronized void note(String phase) {
    // Fetches go on while their tasks stand still.
    LockSupport.parkNanos(READ_AHEAD.toNanos());
    System.gc();
    Usage now =
        new Usage(
            ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
            Meter.directBytes(),
            SparkEnv.get().memoryManager().executionMemoryUsed(),
            openDescriptors().length,
            bytesOnDisk());
    PEAKS.merge(phase, now, Usage::max);
  }

  /** This executor's peaks by phase, since the last call. */
  static synchronized Map<String, Usage> takePeaks() {
    Map<String, Usage> peaks = new LinkedHashMap<>(PEAKS);
    PEAKS.clear();
    return peaks;
  }

  static File[] openDescriptors() {
    return new File("/proc/self/fd").listFiles();
  }

  /** The files in this executor's local directories. */
  static Stream<File> localFiles() {
    return Stream.of(SparkEnv.get().blockManager().diskBlockManager().localDirs())
        .flatMap(Usage::filesUnder);
  }

  private Usage max(Usage other) {
    return new Usage(
        Math.max(heap, other.heap),
        Math.max(nativeMemory, other.nativeMemory),
        Math.max(executionMemory, other.executionMemory),
        Math.max(descriptors, other.descriptors),
        Math.max(disk, other.disk));
  }

  private static long bytesOnDisk() {
    Stream<File> unlinked = Stream.of(openDescriptors()).filter(Usage::isOfADeletedLocalFile);
    return Stream.concat(localFiles(), unlinked).mapToLong(File::length).sum();
  }

  private static boolean isOfADeletedLocalFile(File descriptor) {
    try {
      String target = Files.readSymbolicLink(descriptor.toPath()).toString();
      return target.contains("/blockmgr-") && target.endsWith("(deleted)");
    } catch (IOException closedMeanwhile) {
      return false;
    }
  }

  private static Stream<File> filesUnder(File file) {
    return file.isFile()
        ? Stream.of(file)
        : Stream.of(Objects.requireNonNullElse(file.listFiles(), new File[0]))
            .flatMap(Usage::filesUnder);
  }
}
