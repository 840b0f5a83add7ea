package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.api.java.JavaPairRDD;

/**
 * {@code it/bench pinned-write}: two executors, each in a cgroup that is sized as the manual says,
 * take turns to write a map stage to a slow disk. The first has its pin budget full, and the second
 * has none.
 */
public final class PinnedWriteBenchmark {
  private static final int HEAP_MIB = 512;
  private static final int PINNED_MIB = 2048;
  private static final int LIMIT_MIB = HEAP_MIB + 384 + PINNED_MIB + 1024;
  private static final int DISK_BYTES_PER_SECOND = 30 << 20;
  private static final int ROUNDS = 3;
  private static final double TARGET = 1.2;

  /** With its framing it just fits the budget, and leaves no room for another output. */
  private static final Blobs FILLING = new Blobs(32, 4, 255, 64 << 10);

  /** More than the cgroup has free, so that the kernel must reclaim. */
  private static final Blobs WRITTEN = new Blobs(24, 4, 256, 64 << 10);

  private static final List<String> SIDES = List.of("0", "1");

  private PinnedWriteBenchmark() {}

  public static void main(String[] unused) throws IOException {
    Guest guest = Guest.here();
    guest.shell("echo +io >/sys/fs/cgroup/cgroup.subtree_control");
    UnequalExecutors executors = new UnequalExecutors();
    for (String side : SIDES) {
      guest.shell("mkdir %1$s; echo %2$dM >%1$s/memory.max".formatted(groupOf(side), LIMIT_MIB));
      executors.start(
          Integer.parseInt(side),
          UnequalExecutors.inGroup(groupOf(side)),
          "%s -Dspark.shuffle.rdma.maxPinnedBytes=%dm"
              .formatted(UnequalExecutors.wholeHeap(HEAP_MIB), side.equals("0") ? PINNED_MIB : 0));
    }
    TestCluster.Builder builder =
        Placed.enforcedIn(TestCluster.verbs().executorHeapMiB(HEAP_MIB))
            .set("spark.executor.memoryOverhead", LIMIT_MIB - HEAP_MIB + "m")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.shuffle.compress", "false")
            .set("spark.shuffle.checksum.enabled", "false")
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.network.timeout", "20min");
    try (TestCluster cluster =
        executors.applyTo(builder, Files.createTempDirectory("java")).start()) {
      measure(cluster, guest);
    }
  }

  private static void measure(TestCluster cluster, Guest guest) {
    List<JavaPairRDD<Integer, byte[]>> fillings =
        SIDES.stream().map(side -> FILLING.writeOn(cluster.context(), side)).toList();
    guest.run("sync");
    for (String side : SIDES) {
      guest.shell(
          "echo $(cat /sys/block/vda/dev) wbps=%d >%s/io.max"
              .formatted(DISK_BYTES_PER_SECOND, groupOf(side)));
    }
    printPins(cluster);
    double[] seconds = new double[SIDES.size()];
    for (int round = 0; round < ROUNDS; round++) {
      for (int side = 0; side < SIDES.size(); side++) {
        seconds[side] += secondsToDisk(cluster, guest, SIDES.get(side));
      }
    }
    assertThat(cluster.counters().get("pinned.bytes")).isGreaterThan(FILLING.bytes());
    FILLING.readOn(fillings.get(0), "1");
    fillings.forEach(filling -> remove(cluster, filling));
    printPins(cluster);
    double ratio = seconds[0] / seconds[1];
    System.out.printf(
        "Pinned over not pinned: %.2f; the target of %s is %s%n",
        ratio, TARGET, ratio <= TARGET ? "met" : "MISSED");
  }

  private static double secondsToDisk(TestCluster cluster, Guest guest, String side) {
    long scanned = scannedPages(guest, side);
    long start = System.nanoTime();
    JavaPairRDD<Integer, byte[]> written = WRITTEN.writeOn(cluster.context(), side);
    double stage = (System.nanoTime() - start) / 1e9;
    guest.run("sync");
    double all = (System.nanoTime() - start) / 1e9;
    System.out.printf(
        "%-10s stage %5.1f s, on disk after %5.1f s, %,d pages scanned%n",
        side.equals("0") ? "pinned" : "not pinned",
        stage,
        all,
        scannedPages(guest, side) - scanned);
    remove(cluster, written);
    return all;
  }

  private static void printPins(TestCluster cluster) {
    System.out.printf(
        "pinned.bytes %,d; Mlocked %,d%n",
        cluster.counters().get("pinned.bytes"), Guest.here().lockedBytes());
  }

  private static void remove(TestCluster cluster, JavaPairRDD<Integer, byte[]> shuffled) {
    int id = ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleId();
    cluster.context().env().blockManager().master().removeShuffle(id, true);
  }

  private static long scannedPages(Guest guest, String side) {
    return Long.parseLong(
        guest.run("awk", "$1 == \"pgscan\" {print $2}", groupOf(side) + "/memory.stat"));
  }

  private static String groupOf(String side) {
    return "/sys/fs/cgroup/executor-" + side;
  }
}
