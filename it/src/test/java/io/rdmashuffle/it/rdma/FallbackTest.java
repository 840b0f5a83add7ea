package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Executors that cannot use RDMA: with the fallback one warning, and without it a failure. */
@Tag(Tags.CLUSTER)
class FallbackTest {
  private static final String FALLBACK = "spark.shuffle.rdma.fallback.enabled";
  private static final String OFF = "-D" + FALLBACK + "=false";
  private static final Pattern PLUGIN_WARNING = Pattern.compile(" (WARN|ERROR) .*(RDMA|transfer)");

  @TempDir Path directory;

  @Test
  @RequiresRdma
  @Tag(Tags.FULL)
  void tooLowAMemlockLimitAndAnUnreachablePeer() throws IOException {
    Guest.here();
    // Executor 1 is sound, and so is 3, which replaces it. Neither shares an IP version with 2.
    UnequalExecutors executors =
        new UnequalExecutors()
            .start(0, UnequalExecutors.asUser("65536"), "")
            .start(2, "", "-Dspark.shuffle.rdma.devices=::/0")
            .start(3, "", OFF);
    String[] memlock = {"memlock limit is 64 KiB", "ulimit -l"};
    String[] unreachable = {"Cannot connect to executor 2", "IP version in common"};
    Blobs blobs = new Blobs(3, 3, 1, 1024);
    try (TestCluster cluster = start(executors, 3)) {
      blobs.run(cluster.context());
      blobs.run(cluster.context());

      Map<String, Map<String, Long>> counters = cluster.countersByExecutor();
      counters.values().forEach(FallbackTest::assertOnlyFallback);
      assertThat(counters.get("0")).containsEntry("fallbacks.noTransport", 4L);
      assertThat(counters.get("1"))
          .containsEntry("fallbacks.peerHasNoTransport", 2L)
          .containsEntry("fallbacks.unreachable", 2L);
      assertThat(warnings(cluster, "0")).singleElement().asString().contains(memlock);
      assertThat(warnings(cluster, "1"))
          .satisfiesExactlyInAnyOrder(
              warning -> assertThat(warning).contains("executor 0").contains(memlock),
              warning -> assertThat(warning).contains(unreachable));

      replace(cluster, "1", Set.of("0", "2", "3"));
      assertThatThrownBy(() -> blobs.runFrom(cluster.context(), "0"))
          .hasMessageContainingAll(memlock)
          .hasMessageContaining(FALLBACK);
      awaitIdle(cluster);
      assertThatThrownBy(() -> blobs.runFrom(cluster.context(), "2"))
          .hasMessageContainingAll(unreachable)
          .hasMessageContaining(FALLBACK);
    }
  }

  @Test
  void noRdmaCore() throws IOException {
    Files.createFile(directory.resolve("librdmacm.so.1"));
    String hidden = "env LD_LIBRARY_PATH=" + directory;
    UnequalExecutors executors =
        new UnequalExecutors().start(0, hidden, "").start(1, hidden, "").start(2, hidden, OFF);
    String[] message = {"rdma-core is missing", "librdmacm1"};
    Blobs blobs = new Blobs(2, 2, 1, 1024);
    try (TestCluster cluster = start(executors, 2)) {
      blobs.run(cluster.context());
      blobs.run(cluster.context());

      cluster.countersByExecutor().values().forEach(FallbackTest::assertOnlyFallback);
      assertThat(warnings(cluster, "0")).singleElement().asString().contains(message);
      assertThat(warnings(cluster, "1")).singleElement().asString().contains(message);

      replace(cluster, "1", Set.of("0", "2"));
      assertThatThrownBy(() -> blobs.run(cluster.context()))
          .hasMessageContainingAll(message)
          .hasMessageContaining(FALLBACK);
    }
  }

  private TestCluster start(UnequalExecutors executors, int count) throws IOException {
    TestCluster.Builder builder =
        TestCluster.verbs()
            .executors(count)
            .unset(FALLBACK)
            .set("spark.stage.maxConsecutiveAttempts", "1");
    TestCluster cluster = executors.applyTo(builder, directory).start();
    awaitIdle(cluster);
    return cluster;
  }

  private static void replace(TestCluster cluster, String executorId, Set<String> afterwards) {
    Processes.signal(cluster.executorPids().get(executorId), "KILL");
    Poll.until("it is replaced", () -> Executors.live(cluster.context()).equals(afterwards));
    awaitIdle(cluster);
  }

  /** Then each executor takes one task of a stage that has a task for each. */
  private static void awaitIdle(TestCluster cluster) {
    assertThat(cluster.counters()).containsEntry("unexpectedErrors", 0L);
  }

  private static void assertOnlyFallback(Map<String, Long> counters) {
    assertThat(counters.get("bytes.fallback")).isPositive();
    assertThat(counters)
        .containsEntry("bytes.direct", 0L)
        .containsEntry("bytes.staged", 0L)
        .containsEntry("unexpectedErrors", 0L);
  }

  private static List<String> warnings(TestCluster cluster, String executorId) {
    String log = cluster.executorLogs().get(executorId);
    return log.lines().filter(PLUGIN_WARNING.asPredicate()).toList();
  }
}
