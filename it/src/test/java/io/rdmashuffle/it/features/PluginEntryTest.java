package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.util.Map;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The entry for spark.plugins, under settings that each need a cluster of their own. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class PluginEntryTest {
  private static final Pairs LARGER_THAN_POOL = new Pairs(4, 2, 400, 16 << 10, 1);

  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Checks.COMMON_JOBS, LARGER_THAN_POOL);
  }

  @Test
  void stagedBlocksAndBatchesGoToDiskWhenSparkAsks() {
    try (TestCluster cluster =
            Checks.plugin("tcp")
                .set("spark.shuffle.rdma.maxPinnedBytes", "0")
                .set("spark.shuffle.rdma.bufferPoolBytes", "256k")
                .set("spark.shuffle.compress", "false")
                .set("spark.network.maxRemoteBlockSizeFetchToMem", "1k")
                .start();
        TaskLog log = new TaskLog(cluster.context())) {
      for (Job job : new Job[] {LARGER_THAN_POOL, Adaptive.BATCH_FETCH}) {
        Map<String, Long> grown = Checks.likeStock(cluster, job);
        Checks.assertCarried(grown, "tcp");
        assertThat(grown).containsEntry("bytes.direct", 0L).containsEntry("checksumMismatches", 0L);
      }
      assertThat(log.read(ShuffleReadMetrics::remoteBytesReadToDisk)).isPositive();
      Checks.awaitEmptyPools(cluster.context());
    }
  }

  @Test
  void withNoDeviceSparksTransferRunsAndIsCounted() {
    try (TestCluster cluster = Checks.asPlugin(NoDeviceTest.defaults()).start()) {
      Checks.assertFellBack(Checks.likeStock(cluster, Pairs.SMALL), "noTransport");
    }
  }

  @Test
  void theShuffleServiceTakesOverFromAnExecutorThatHasGone() throws IOException {
    try (ShuffleService service = new ShuffleService();
        TestCluster cluster =
            Checks.plugin("tcp")
                .setAll(service.settings())
                .unset("spark.shuffle.rdma.fallback.enabled")
                .start()) {
      Checks.assertDirect(Checks.likeStock(cluster, LARGER_THAN_POOL), "tcp");
      var shuffled = Pairs.SMALL.written(cluster.context());
      cluster.context().sc().killExecutor("1");
      Checks.await(
          "one executor is left",
          () ->
              cluster.executorPids().size() == 1 && Executors.live(cluster.context()).size() == 1);

      try (TaskLog log = new TaskLog(cluster.context())) {
        Checks.assertFellBack(
            Checks.likeStock(cluster.context(), Pairs.SMALL, () -> Pairs.answer(shuffled)),
            "ownerEnded");
        assertThat(log.maps()).isZero();
      }
    }
  }

  @Test
  void besideOurOwnManagerItDoesNothing() {
    try (TestCluster cluster = Checks.tcp().set("spark.plugins", Executors.RDMA_PLUGIN).start()) {
      Checks.assertCommonJobsAreDirect(cluster, "tcp");
      assertThat(cluster.executorLogs().values())
          .allSatisfy(log -> assertThat(log).containsOnlyOnce(" listens on "))
          .allSatisfy(log -> assertThat(Checks.pluginWarnings(log)).isEmpty());
    }
  }
}
