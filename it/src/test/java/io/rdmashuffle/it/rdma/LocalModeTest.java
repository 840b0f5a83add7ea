package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.util.Log;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

/** The jobs of {@link RdmaShuffleTest} in local mode, which has no peers and needs no device. */
class LocalModeTest {
  @Test
  void stockSparkGivesTheExpectedRows() {
    try (JavaSparkContext context = start(Jobs.settings())) {
      for (Jobs job : Jobs.values()) {
        assertThat(job.run(context).rows()).as(job.name()).isEqualTo(job.expectedRows());
      }
    }
  }

  @Test
  void soDoesThePlugin() {
    SparkConf conf =
        Jobs.settings()
            .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
            .set("spark.shuffle.rdma.fallback.enabled", "false");
    try (JavaSparkContext context = start(conf)) {
      Map<String, Long> before = Map.of("unexpectedErrors", Log.bugs());
      for (Jobs job : Jobs.values()) {
        Jobs.Outcome outcome = job.run(context);
        assertThat(outcome.rows()).as(job.name()).isEqualTo(job.expectedRows());
        if (job.writer != null) {
          assertThat(outcome.writers()).as(job.name()).containsExactly(job.writer);
        }
      }
      Map<String, Long> counters = Executors.counters(context);
      assertThat(counters.get("bytes.local")).isPositive();
      assertThat(counters).containsEntry("bytes.fallback", 0L).containsAllEntriesOf(before);
    }
  }

  private static JavaSparkContext start(SparkConf conf) {
    return new JavaSparkContext(
        conf.setMaster("local[2]").setAppName("local").set("spark.ui.enabled", "false"));
  }
}
