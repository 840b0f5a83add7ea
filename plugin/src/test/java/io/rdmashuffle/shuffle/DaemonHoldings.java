package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.host.KernelFiles;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Poll;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * What the host service holds with no application.
 *
 * @param threads but those of its pools and of the compiler, which end when idle
 * @param liveBytes of its heap after a collection
 */
record DaemonHoldings(
    long regions, long descriptors, List<String> threads, long liveBytes, long directBuffers) {
  /** Classes, and the JDK's own caches, that a later application is the first to use. */
  private static final long HEAP_SLACK_BYTES = 300 << 10;

  static DaemonHoldings of(Daemon daemon) {
    daemon.await("applications", 0);
    daemon.await("connections_accepted", 0);
    String histogram = "";
    // The first collection only finds the direct buffers that the second one frees.
    for (int i = 0; i < 2; i++) {
      try (Child jcmd =
          Child.start(
              System.getProperty("java.home") + "/bin/jcmd",
              Long.toString(daemon.process.pid()),
              "GC.class_histogram")) {
        histogram = jcmd.awaitSuccess();
      }
    }
    assertThat(histogram).doesNotContain("ServedApplication\n", "KnownOutput\n", "OutputServer\n");
    return new DaemonHoldings(
        daemon.metric("regions"),
        lastingDescriptors(daemon),
        daemon.list("task").stream()
            .map(task -> KernelFiles.after("", task.resolve("comm")))
            .filter(name -> !name.matches("rdma-shuffle-(di|re)|C1 Compiler.*"))
            .sorted()
            .toList(),
        Long.parseLong(histogram.replaceFirst("(?s).*Total +\\d+ +(\\d+).*", "$1")),
        Long.parseLong(
            histogram.replaceFirst("(?s).* (\\d+) +\\d+ +java.nio.DirectByteBuffer .*", "$1")));
  }

  /** A scrape's connection, or a file that the timer reads, is open for a moment. */
  private static long lastingDescriptors(Daemon daemon) {
    long least = Long.MAX_VALUE;
    for (int look = 0; look < 20; look++) {
      least = Math.min(least, daemon.list("fd").size());
      LockSupport.parkNanos(25_000_000);
    }
    return least;
  }

  /** The service must come back to these holdings. */
  void requireNoMoreIn(Daemon daemon) {
    DaemonHoldings last = of(daemon);
    System.out.printf("After the first application: %s%nAfter the last: %s%n", this, last);
    assertThat(last.regions).isEqualTo(regions).isZero();
    assertThat(last.threads).isEqualTo(threads);
    assertThat(last.liveBytes).as("live heap").isLessThan(liveBytes + HEAP_SLACK_BYTES);
    assertThat(last.directBuffers).as("direct buffers").isLessThan(directBuffers + 20);
    // A descriptor that is only in use closes by itself, and a leaked one never does.
    Poll.until(
        "it has at most " + descriptors + " descriptors",
        () -> daemon.list("fd").size() <= descriptors);
  }
}
