package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkException;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The default transport on executors that cannot use it. */
@Tag(Tags.CLUSTER)
class NoDeviceTest {
  private static final boolean HAS_DEVICE =
      Objects.requireNonNullElse(new File("/sys/class/infiniband").list(), new String[0]).length
          > 0;

  /** On a host that has devices, the executors are told to use one that it lacks. */
  private static final String[] CAUSE_AND_REMEDY =
      HAS_DEVICE
          ? new String[] {"RDMA port"}
          : new String[] {"This host has no RDMA device", "Check that `rdma link` lists one"};

  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Checks.COMMON_JOBS);
  }

  @Test
  void finishesOnTheFallbackWithOneWarning() {
    try (TestCluster cluster = defaults().start()) {
      for (Job job : Checks.COMMON_JOBS) {
        try (TaskLog log = new TaskLog(cluster.context())) {
          Map<String, Long> grown = Checks.likeStock(cluster, job);

          Checks.assertFellBack(grown, "noTransport");
          assertThat(grown)
              .containsEntry("bytes.fallback", log.read(ShuffleReadMetrics::remoteBytesRead))
              .containsEntry("bytes.local", log.read(ShuffleReadMetrics::localBytesRead));
        }
      }
      for (String log : cluster.executorLogs().values()) {
        assertThat(Checks.pluginWarnings(log))
            .singleElement()
            .asString()
            .contains(CAUSE_AND_REMEDY);
      }
      assertThat(hasNativeCode(cluster).values()).containsExactly(true, true);
    }
  }

  @Test
  void failsWithThatMessageWhenTheFallbackIsOff() {
    try (TestCluster cluster =
        defaults()
            .set("spark.shuffle.rdma.fallback.enabled", "false")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .start()) {
      assertThatThrownBy(() -> Pairs.SMALL.run(cluster.session()))
          .isInstanceOf(SparkException.class)
          .hasMessageContainingAll(CAUSE_AND_REMEDY)
          .hasMessageContaining("spark.shuffle.rdma.fallback.enabled is false");
      assertThat(cluster.counters())
          .containsEntry("bytes.fallback", 0L)
          .containsEntry("unexpectedErrors", 0L);
    }
  }

  @Test
  void switchedOffLoadsNoNativeCode() {
    try (TestCluster cluster = defaults().set("spark.shuffle.rdma.enabled", "false").start();
        TaskLog log = new TaskLog(cluster.context())) {
      assertThat(Pairs.SMALL.run(cluster.session())).isEqualTo(Stock.answerOf(Pairs.SMALL));

      assertThat(log.read(ShuffleReadMetrics::remoteBytesRead)).isPositive();
      assertThat(cluster.counters()).isEmpty();
      assertThat(hasNativeCode(cluster).values()).containsExactly(false, false);
      assertThat(cluster.executorLogs().values()).noneMatch(text -> text.contains("RDMA Shuffle"));
    }
  }

  static TestCluster.Builder defaults() {
    TestCluster.Builder builder =
        Checks.cluster("verbs")
            .unset("spark.shuffle.rdma.transports")
            .unset("spark.shuffle.rdma.fallback.enabled");
    return HAS_DEVICE ? builder.set("spark.shuffle.rdma.devices", "absent0") : builder;
  }

  private static Map<String, Boolean> hasNativeCode(TestCluster cluster) {
    return Executors.onEach(
        cluster.context(),
        () -> Files.readString(Path.of("/proc/self/maps")).contains("librdmashuffle"));
  }
}
