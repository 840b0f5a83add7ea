package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ServiceDaemon;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** One host service on verbs, run by an ordinary user, for the executors of others. */
@RequiresRdma
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class ServiceTenantsTest {
  private static final String GROUP = "/sys/fs/cgroup/service-test";
  private static final int HEAP_MIB = 512;
  private static final int LIMIT_MIB = HEAP_MIB + 384;

  // Spark needs a user that has a name, so these are accounts that every Debian has.
  private static final String SERVICE_USER = "1";
  private static final String FIRST_USER = "33";
  private static final String SECOND_USER = "34";

  @AutoClose private static ServiceDaemon service;

  @BeforeAll
  static void startService() throws IOException {
    Guest.here();
    service =
        new ServiceDaemon(
            PluginJar.path(),
            "verbs",
            List.of("env", "RDMA_BED_USER=" + SERVICE_USER, "as-user", "unlimited"));
  }

  @Test
  @Timeout(value = 25, unit = TimeUnit.MINUTES)
  void anExecutorInATightGroupWritesSeveralTimesItsLimit(@TempDir Path directory)
      throws IOException {
    Guest guest = Guest.here();
    guest.shell("mkdir %1$s; echo %2$dM >%1$s/memory.max".formatted(GROUP, LIMIT_MIB));
    Blobs blobs = new Blobs(48, 4, 256, 64 << 10);
    try (ShuffleService sparks = new ShuffleService();
        TestCluster cluster =
            new UnequalExecutors()
                .start(
                    0,
                    UnequalExecutors.inGroup(GROUP) + UnequalExecutors.asUser("unlimited"),
                    UnequalExecutors.wholeHeap(HEAP_MIB))
                .applyTo(
                    Placed.enforcedIn(TestCluster.verbs()).executorHeapMiB(HEAP_MIB), directory)
                .setAll(service.settings())
                .setAll(sparks.settings())
                .set("spark.shuffle.readHostLocalDisk", "false")
                .set("spark.shuffle.compress", "false")
                .set("spark.task.maxFailures", "1")
                .start()) {
      Map<String, Long> pids = cluster.executorPids();
      long peak =
          Processes.peakPinnedBytes(
              List.of(service.pid()),
              () -> {
                JavaPairRDD<Integer, byte[]> shuffled = blobs.writeOn(cluster.context(), "0");
                assertThat(cluster.executorPids()).isEqualTo(pids);
                assertThat(cluster.countersByExecutor().get("0").get("outputs.toldService"))
                    .isGreaterThanOrEqualTo(blobs.maps() - 1);
                Executors.replace(cluster.context(), Set.of("0"));
                blobs.readOn(shuffled, "1");
              });
      Map<String, Long> counters = cluster.counters();
      System.out.printf("The service pinned %d KiB at most; %s%n", peak >> 10, counters);

      assertThat(blobs.bytes()).isGreaterThan(3L * LIMIT_MIB << 20);
      assertThat(guest.run("cat", GROUP + "/memory.events"))
          .contains("oom_kill 0")
          .as("the limit was reached")
          .doesNotContain("max 0");
      assertThat(counters.get("bytes.staged"))
          .isGreaterThan(blobs.bytes())
          .isEqualTo(counters.get("bytes.service"))
          .isEqualTo(counters.get("bytes.verbs"));
      assertThat(peak).as("only its own buffers").isLessThan(32L << 20);
    } finally {
      guest.run("rmdir", GROUP);
    }
  }

  /**
   * Takes a directory, the service's socket, a user's id and the length of its records. It reads
   * when the directory has a file "go".
   */
  public static final class Application {
    public static void main(String[] arguments) throws IOException {
      Path directory = Path.of(arguments[0]);
      String prefix =
          "env RDMA_BED_USER=" + arguments[2] + " " + UnequalExecutors.asUser("unlimited");
      Blobs blobs = new Blobs(4, 4, 8, Integer.parseInt(arguments[3]));
      try (TestCluster cluster =
          new UnequalExecutors()
              .start(0, prefix, "")
              .start(1, prefix, "")
              .applyTo(
                  Placed.enforcedIn(TestCluster.verbs()).executorHeapMiB(HEAP_MIB),
                  directory.resolve(arguments[2]))
              .set("spark.shuffle.rdma.service.socket", arguments[1])
              .set("spark.shuffle.rdma.maxPinnedBytes", "0")
              .set("spark.shuffle.compress", "false")
              .start()) {
        JavaPairRDD<Integer, byte[]> shuffled = blobs.writeOn(cluster.context(), "0");
        System.out.println("written");
        Poll.until("the other has written", () -> Files.exists(directory.resolve("go")));
        blobs.readOn(shuffled, "1");
        Map<String, Long> counters = cluster.counters();
        assertThat(counters.get("bytes.service"))
            .isGreaterThan(blobs.bytes())
            .isEqualTo(counters.get("bytes.verbs"))
            .isEqualTo(counters.get("bytes.direct"));
      }
    }
  }

  /** Their shuffles and maps have the same ids, and other bytes. */
  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void applicationsOfTwoUsersRunAtOnce(@TempDir Path directory) throws IOException {
    try (Child first =
        Child.startJava(
            Application.class,
            directory.toString(),
            service.socket().toString(),
            FIRST_USER,
            "30000")) {
      first.withDeadline(Duration.ofMinutes(6)).awaitLine("written");
      try (Child second =
          Child.startJava(
              Application.class,
              directory.toString(),
              service.socket().toString(),
              SECOND_USER,
              "20000")) {
        second.withDeadline(Duration.ofMinutes(6)).awaitLine("written");
        Poll.until("all four executors are connected", () -> service.metric("executors") == 4);
        Files.createFile(directory.resolve("go"));
        first.awaitSuccess();
        second.awaitSuccess();
      }
    }
    assertThat(service.log())
        .contains("of user " + FIRST_USER, "of user " + SECOND_USER)
        .doesNotContain("Refusing");
    assertThat(Processes.lines(service.pid(), "status")).contains("CapEff:\t0000000000000000");
  }
}
