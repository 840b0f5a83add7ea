package io.rdmashuffle.it.bench;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * The CPU time of this process's other threads, the collector's and compiler's included. It reads
 * the scheduler's account, since the JVM's moves in steps of 10 ms.
 */
final class CpuMeter {
  private static final String PLUGIN_THREADS = "rdma-shuffle-";

  private final Map<Path, Long> before = nanosByThread();
  private final long startNanos = System.nanoTime();

  record Usage(long wallNanos, long cpuNanos, long pluginNanos) implements Serializable {}

  CpuMeter() throws IOException {}

  /** Call it on the thread that made the meter. Threads that have ended are not counted. */
  Usage read() throws IOException {
    long wallNanos = System.nanoTime() - startNanos;
    long all = 0;
    long plugin = 0;
    for (Map.Entry<Path, Long> thread : nanosByThread().entrySet()) {
      long spent = thread.getValue() - before.getOrDefault(thread.getKey(), 0L);
      all += spent;
      if (spent > 0 && read(thread.getKey(), "comm").startsWith(PLUGIN_THREADS)) {
        plugin += spent;
      }
    }
    return new Usage(wallNanos, all, plugin);
  }

  private static Map<Path, Long> nanosByThread() throws IOException {
    Path self = Path.of("/proc/thread-self").toRealPath().getFileName();
    Map<Path, Long> nanos = new HashMap<>();
    try (DirectoryStream<Path> threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
      for (Path thread : threads) {
        String account = thread.endsWith(self) ? "" : read(thread, "schedstat");
        if (!account.isEmpty()) {
          nanos.put(thread, Long.parseLong(account.substring(0, account.indexOf(' '))));
        }
      }
    }
    if (nanos.values().stream().allMatch(value -> value == 0)) {
      throw new IOException("Measuring CPU needs a kernel with CONFIG_SCHED_INFO");
    }
    return nanos;
  }

  /** Empty if the thread has just ended. */
  private static String read(Path thread, String file) {
    try {
      return Files.readString(thread.resolve(file));
    } catch (IOException e) {
      return "";
    }
  }
}
