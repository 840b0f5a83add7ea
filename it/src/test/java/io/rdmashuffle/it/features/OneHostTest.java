package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.util.Map;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Blocks that need no network. */
@Tag(Tags.CLUSTER)
class OneHostTest {
  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Checks.COMMON_JOBS);
  }

  @Test
  void localMode() {
    // This JVM's count of errors includes those that other tests have provoked.
    try (SparkSession spark =
        Stock.local().config("spark.shuffle.manager", Executors.RDMA_MANAGER).getOrCreate()) {
      JavaSparkContext context = Job.contextOf(spark);
      Pairs.SMALL.written(context);
      Map<String, Long> before = Executors.counters(context);
      for (Job job : Checks.COMMON_JOBS) {
        assertThat(job.run(spark)).isEqualTo(Stock.answerOf(job));
      }
      assertAllLocal(Executors.growth(before, Executors.counters(context)));
    }
  }

  @Test
  void executorsOnOneHostReadEachOthersFiles() {
    try (TestCluster cluster = Checks.tcp().set("spark.shuffle.readHostLocalDisk", "true").start();
        TaskLog log = new TaskLog(cluster.context())) {
      for (Job job : Checks.COMMON_JOBS) {
        assertAllLocal(Checks.likeStock(cluster, job));
      }
      assertThat(log.read(ShuffleReadMetrics::remoteBytesRead)).isZero();
      assertThat(cluster.countersByExecutor().values())
          .allSatisfy(each -> assertThat(each.get("outputs.registered")).isPositive());
    }
  }

  private static void assertAllLocal(Map<String, Long> grown) {
    assertThat(grown.get("bytes.local")).isPositive();
    assertThat(grown)
        .containsEntry("bytes.direct", 0L)
        .containsEntry("bytes.staged", 0L)
        .containsEntry("bytes.fallback", 0L)
        .containsEntry("unexpectedErrors", 0L);
  }
}
