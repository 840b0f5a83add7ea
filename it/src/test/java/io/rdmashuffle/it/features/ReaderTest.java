package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.ExceptionFailure;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.FieldSource;
import scala.Tuple2;

/** What Spark's own reader does beside returning rows. */
@Tag(Tags.CLUSTER)
class ReaderTest {
  /** A job whose answer is what Spark's metrics say of its reads. */
  record Metered(Job job) implements Job {
    @Override
    public String run(SparkSession spark) {
      try (TaskLog log = new TaskLog(Job.contextOf(spark))) {
        job.run(spark);
        return "%d blocks, %d bytes, %d records"
            .formatted(
                log.read(ShuffleReadMetrics::totalBlocksFetched),
                log.read(ShuffleReadMetrics::totalBytesRead),
                log.read(ShuffleReadMetrics::recordsRead));
      }
    }
  }

  static final List<Job> METERED =
      Stream.<Job>of(Pairs.SMALL, Adaptive.COALESCED, Adaptive.BATCH_FETCH, Adaptive.REBALANCE)
          .<Job>map(Metered::new)
          .toList();

  private static TestCluster cluster;

  @BeforeAll
  static void startCluster() {
    Stock.prepare(METERED, Pairs.SMALL, Damage.ONE_BLOCK);
    cluster = Checks.tcp().set("spark.stage.maxConsecutiveAttempts", "1").start();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @ParameterizedTest
  @FieldSource("METERED")
  void sparksMetricsEqualStocks(Job job) {
    try (TaskLog log = new TaskLog(cluster.context())) {
      Map<String, Long> grown = Checks.likeStock(cluster, job);

      Checks.assertDirect(grown, "tcp");
      assertThat(grown)
          .containsEntry("bytes.direct", log.read(ShuffleReadMetrics::remoteBytesRead))
          .containsEntry("bytes.local", log.read(ShuffleReadMetrics::localBytesRead));
    }
  }

  @ParameterizedTest
  @EnumSource
  void blockThatDoesNotDecodeIsDiagnosed(Damage damage) {
    damage.assertIsReported(cluster, "Cannot decode", "corrupted due to DISK_ISSUE");
  }

  @Test
  void tasksThatFailHalfwayAreRetried() {
    JavaSparkContext context = cluster.context();
    JavaPairRDD<Long, byte[]> flaky =
        Pairs.SMALL
            .shuffle(Pairs.SMALL.input(context).mapToPair(ReaderTest::failAtFirst))
            .mapToPair(ReaderTest::failAtFirst);

    try (TaskLog log = new TaskLog(context)) {
      Checks.assertDirect(Checks.likeStock(context, Pairs.SMALL, () -> Pairs.answer(flaky)), "tcp");
      assertThat(log.endedWith(ExceptionFailure.class)).isEqualTo(2);
    }
    Checks.awaitEmptyPools(context);
  }

  private static Tuple2<Long, byte[]> failAtFirst(Tuple2<Long, byte[]> row) {
    if (row._1() == 1000 && TaskContext.get().attemptNumber() == 0) {
      throw new IllegalStateException("This attempt fails on purpose");
    }
    return row;
  }
}
