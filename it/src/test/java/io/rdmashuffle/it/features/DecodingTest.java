package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What Spark's reader allows a codec, a serializer and an aggregator. The codec is zstd. */
@Tag(Tags.CLUSTER)
class DecodingTest {
  private static final Pairs ONE_REDUCER = new Pairs(3, 1, 100, 200, 1);

  private static SortedCombine stock;
  private static TestCluster cluster;

  @BeforeAll
  static void startCluster() {
    Map<String, String> settings =
        Map.of(
            SortedCombine.SPILL_SETTING,
            SortedCombine.SPILL_RECORDS,
            "spark.shuffle.spill.compress",
            "false",
            "spark.io.compression.codec",
            FailingZstd.class.getName(),
            "spark.shuffle.checksum.enabled",
            "false");
    SparkSession.Builder local = Stock.local();
    settings.forEach(local::config);
    try (SparkSession spark = local.getOrCreate()) {
      stock = SortedCombine.run(Job.contextOf(spark));
    }
    TestCluster.Builder builder = Placed.enforcedIn(Checks.tcp());
    settings.forEach(builder::set);
    cluster =
        builder
            .set("spark.task.maxFailures", "1")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .start();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @Test
  void serializerMayMarkAndReset() {
    OddSerializer.assertMarksWork(Route.local(cluster.context()));
    OddSerializer.assertMarksWork(Route.remote(cluster.context()));
  }

  @Test
  void remoteBlockThatFailsToOpenOnceIsFetchedAgain() {
    Route route = Route.remote(cluster.context());
    Map<String, Long> grown =
        route.countersOf(
            () ->
                assertThat(route.answer(failingToOpen(route, 1)))
                    .isEqualTo(ONE_REDUCER.answerWithoutSpark()));

    Checks.assertCarried(grown, "tcp");
    assertThat(grown.get("retries")).isPositive();
  }

  @Test
  void remoteBlockThatNeverOpensIsAFetchFailure() {
    Route route = Route.remote(cluster.context());
    assertThatThrownBy(() -> route.answer(failingToOpen(route, Integer.MAX_VALUE)))
        .hasMessageContainingAll("FetchFailedException", "fails to open on purpose");
    assertThat(route.counters()).containsEntry("unexpectedErrors", 0L);
  }

  @Test
  void aggregatorWithAnOrderingSpillsNoMoreThanStock() {
    SortedCombine ours = SortedCombine.run(cluster.context());

    System.out.printf("Spilled %d bytes; stock %d%n", ours.spilledBytes(), stock.spilledBytes());
    assertThat(ours.orderedHashes()).isNotEmpty().isEqualTo(stock.orderedHashes());
    assertThat(stock.spilledBytes()).isPositive();
    assertThat(ours.spilledBytes()).isLessThanOrEqualTo(stock.spilledBytes());
  }

  /** Only while the task reads, since the same codec opens the broadcasts that carry tasks. */
  private static JavaPairRDD<Long, byte[]> failingToOpen(Route route, int times) {
    return route
        .shuffled(ONE_REDUCER)
        .mapPartitionsToPair(
            rows -> {
              FailingZstd.FAILURES.set(times);
              TaskCompletionListener mend = task -> FailingZstd.FAILURES.set(0);
              TaskContext.get().addTaskCompletionListener(mend);
              return rows;
            });
  }
}
