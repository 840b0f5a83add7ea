package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import scala.Option;
import scala.Tuple2;

/** Executors that come and go. */
@Tag(Tags.CLUSTER)
class ElasticityTest {
  private static final Pairs JOB = Pairs.SMALL;
  private static final Duration IDLE = Duration.ofSeconds(6);

  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(JOB);
  }

  @Test
  void lateExecutorStartsWithAReduceAndALostOnesMapsRunAgain() {
    try (TestCluster cluster = Checks.tcp().start()) {
      JavaSparkContext context = cluster.context();
      context.sc().killExecutor("1");
      Checks.await("one executor is left", () -> Executors.live(context).equals(Set.of("0")));
      JavaPairRDD<Long, byte[]> shuffled = JOB.written(context);
      context.sc().requestExecutors(2);
      Executors.await(context, 2);

      // Reading counters takes a task, so none are read before this.
      assertThat(Pairs.answer(shuffled)).isEqualTo(Stock.answerOf(JOB));
      Map<String, Long> late = cluster.countersByExecutor().get("2");
      Checks.assertDirect(late, "tcp");
      assertThat(late).containsEntry("outputs.registered", 0L);

      try (TaskLog log = new TaskLog(context)) {
        assertThat(Pairs.answer(shuffled.mapToPair(ElasticityTest::endTheOwner)))
            .isEqualTo(Stock.answerOf(JOB));
        assertThat(log.maps()).isGreaterThanOrEqualTo(JOB.maps());
      }
      Checks.assertDirect(cluster.counters(), "tcp");
    }
  }

  @Test
  @Tag(Tags.FULL)
  void shuffleTrackingKeepsOwnersUntilTheirShuffleIsRemoved() throws InterruptedException {
    try (TestCluster cluster =
        dynamic().set("spark.dynamicAllocation.shuffleTracking.enabled", "true").start()) {
      JavaSparkContext context = cluster.context();
      JavaPairRDD<Long, byte[]> shuffled = JOB.written(context);
      Thread.sleep(IDLE.plusSeconds(2).toMillis());

      assertThat(Executors.live(context)).containsExactly("0", "1");
      Checks.assertDirect(Checks.likeStock(context, JOB, () -> Pairs.answer(shuffled)), "tcp");

      shuffled.rdd().cleanShuffleDependencies(true);
      Checks.await("an executor is released", () -> Executors.live(context).size() == 1);
      Checks.likeStock(cluster, JOB);
    }
  }

  /** Waiting out either of the plugin's deadlines would take longer than the test may. */
  @Test
  @Timeout(value = 5, unit = TimeUnit.MINUTES)
  void shuffleServiceTakesOverFromAReleasedExecutor() throws IOException {
    try (ShuffleService service = new ShuffleService();
        TestCluster cluster =
            dynamic()
                .setAll(service.settings())
                .set("spark.dynamicAllocation.shuffleTracking.enabled", "false")
                .set("spark.shuffle.rdma.fallback.enabled", "true")
                .set("spark.shuffle.rdma.connectTimeout", "10min")
                .set("spark.shuffle.rdma.readTimeout", "10min")
                .start()) {
      JavaSparkContext context = cluster.context();
      JavaPairRDD<Long, byte[]> shuffled = JOB.shuffled(context);
      Checks.assertDirect(Checks.likeStock(context, JOB, () -> Pairs.answer(shuffled)), "tcp");

      Checks.await("an executor has gone", () -> cluster.executorPids().size() == 1);
      Checks.await("the driver knows", () -> Executors.live(context).size() == 1);
      try (TaskLog log = new TaskLog(context)) {
        Checks.assertFellBack(
            Checks.likeStock(context, JOB, () -> Pairs.answer(shuffled)), "ownerEnded");
        assertThat(log.maps()).isZero();
      }
    }
  }

  @Test
  @Tag(Tags.FULL)
  void migratedOutputsAreStaged() {
    try (TestCluster cluster =
        Checks.tcp()
            .executors(3)
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.shuffleBlocks.enabled", "true")
            .set("spark.storage.decommission.replicationReattemptInterval", "200ms")
            .start()) {
      JavaSparkContext context = cluster.context();
      JavaPairRDD<Long, byte[]> shuffled = JOB.shuffled(context);
      Checks.assertDirect(Checks.likeStock(context, JOB, () -> Pairs.answer(shuffled)), "tcp");

      ((CoarseGrainedSchedulerBackend) context.sc().schedulerBackend())
          .decommissionExecutor(
              "0", new ExecutorDecommissionInfo("a test", Option.empty()), true, false);
      Checks.await("it has left", () -> !Executors.live(context).contains("0"));

      try (TaskLog log = new TaskLog(context)) {
        Map<String, Long> grown = Checks.likeStock(context, JOB, () -> Pairs.answer(shuffled));
        Checks.assertCarried(grown, "tcp");
        assertThat(grown.get("bytes.staged")).isPositive();
        assertThat(grown.get("bytes.direct")).isPositive();
        assertThat(log.maps()).isZero();
      }
    }
  }

  /** A released executor is not replaced, however long tasks queue. */
  private static TestCluster.Builder dynamic() {
    return Checks.tcp()
        .set("spark.dynamicAllocation.enabled", "true")
        .set("spark.dynamicAllocation.initialExecutors", "2")
        .set("spark.dynamicAllocation.minExecutors", "1")
        .set("spark.dynamicAllocation.schedulerBacklogTimeout", "1h")
        .set("spark.dynamicAllocation.executorIdleTimeout", IDLE.toSeconds() + "s");
  }

  private static Tuple2<Long, byte[]> endTheOwner(Tuple2<Long, byte[]> row) {
    if (SparkEnv.get().executorId().equals("0")) {
      Runtime.getRuntime().halt(1);
    }
    return row;
  }
}
