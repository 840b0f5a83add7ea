package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.host.HostMemory;
import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The default budget where nothing limits an executor's memory, with executors of two users. */
@RequiresRdma
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class HostBudgetTest {
  private static final long MIB = 1 << 20;
  private static final int HEAP_MIB = 512;

  /** What the same executor gets in a container. */
  private static final long OVERHEAD_BUDGET = 77 * MIB;

  private static final Blobs LARGE = new Blobs(25, 4, 64, 64 << 10);
  private static final Blobs SMALL = new Blobs(2, 4, 64, 64 << 10);

  /** Takes so many bytes, and keeps them. */
  public static final class Hog {
    private static final List<ByteBuffer> HELD = new ArrayList<>();

    public static void main(String[] arguments) throws InterruptedException {
      while (HELD.size() * 16 * MIB < Long.parseLong(arguments[0])) {
        HELD.add(ByteBuffer.allocateDirect(16 << 20));
      }
      System.out.println("holding " + HELD.size() * 16 + " MiB");
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Test
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void pinsFarBeyondTheOverheadAndUnpinsForAnotherProcess(@TempDir Path directory)
      throws IOException {
    Guest guest = Guest.here();
    long hostBytes = HostMemory.OF_THIS_HOST.totalBytes();
    String kills = guest.run("grep", "oom_kill", "/proc/vmstat");
    String wholeHeap = UnequalExecutors.wholeHeap(HEAP_MIB);
    TestCluster.Builder builder =
        new UnequalExecutors()
            .start(0, UnequalExecutors.asUser("unlimited"), wholeHeap)
            .start(1, "", wholeHeap)
            .applyTo(Placed.enforcedIn(TestCluster.verbs().executorHeapMiB(HEAP_MIB)), directory);
    try (TestCluster cluster = builder.start()) {
      Map<String, Long> pids = cluster.executorPids();
      JavaPairRDD<Integer, byte[]> large = LARGE.writeOn(cluster.context(), "0");
      JavaPairRDD<Integer, byte[]> small = SMALL.writeOn(cluster.context(), "1");
      Runnable readBoth =
          () -> {
            LARGE.readOn(large, "1");
            SMALL.readOn(small, "0");
          };

      Map<String, Long> roomy = cluster.countersOf(readBoth);
      long pinned = pinnedBy(pids);
      assertThat(roomy.get("bytes.direct")).isGreaterThan(5 * OVERHEAD_BUDGET + SMALL.bytes());
      assertThat(roomy).containsEntry("bytes.staged", 0L).containsEntry("unpinned.bytes", 0L);
      assertThat(pinned).isBetween(LARGE.bytes() + SMALL.bytes(), hostBytes / 4);
      assertThat(cluster.executorLogs().values())
          .allMatch(log -> log.contains("from the host's memory"));

      long left = Math.max(700 * MIB, hostBytes / 16);
      try (Child most = hog(HostMemory.OF_THIS_HOST.availableBytes() - left)) {
        // More than the host has beside the pins, so the kernel would have to kill for this one.
        try (Child rest = hog(left + LARGE.bytes() / 8)) {
          Poll.until("the executors have unpinned", () -> pinnedBy(pids) < pinned - LARGE.bytes());
          System.out.printf(
              "VmPin fell from %d to %d MiB, beside others %s and %s%n",
              pinned / MIB, pinnedBy(pids) / MIB, most.output().strip(), rest.output().strip());
        }
        assertThat(cluster.countersOf(readBoth).get("bytes.staged")).isGreaterThan(LARGE.bytes());
      }

      assertThat(guest.run("grep", "oom_kill", "/proc/vmstat")).isEqualTo(kills);
      assertThat(cluster.executorPids()).isEqualTo(pids);
      assertThat(cluster.countersByExecutor().values())
          .allSatisfy(own -> assertThat(own.get("unpinned.bytes")).isPositive());
      Map<String, Long> again =
          cluster.countersOf(() -> SMALL.readOn(SMALL.writeOn(cluster.context(), "0"), "1"));
      assertThat(again.get("bytes.direct")).isGreaterThan(SMALL.bytes());
      assertThat(cluster.counters())
          .containsEntry("unexpectedErrors", 0L)
          .containsEntry("bytes.fallback", 0L);
    }
  }

  private static long pinnedBy(Map<String, Long> pids) {
    return pids.values().stream().mapToLong(Processes::pinnedBytes).sum();
  }

  private static Child hog(long bytes) {
    List<String> options = List.of("-Xmx32m", "-XX:MaxDirectMemorySize=1t");
    Child hog = Child.start(Child.javaCommand(options, Hog.class, Long.toString(bytes)));
    try {
      hog.withDeadline(Duration.ofMinutes(10)).awaitLine("holding");
      return hog;
    } catch (RuntimeException | AssertionError e) {
      hog.close();
      throw e;
    }
  }
}
