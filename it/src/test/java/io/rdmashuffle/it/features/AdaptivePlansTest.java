package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Tpch;
import io.rdmashuffle.it.jobs.Workloads;
import io.rdmashuffle.testing.Tags;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Adaptive execution plans from what shuffle writers report. {@code -Drdmashuffle.test.queries=3,5}
 * chooses the TPC-H queries.
 */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class AdaptivePlansTest {
  /** Within the range of these shuffles' sizes, so that a wrong size changes a join. */
  private static final String BROADCAST_THRESHOLD = "128k";

  private static final Pattern IDS_AND_STATISTICS =
      Pattern.compile("#\\d+|plan_id=\\d+|(?<=QueryStage) \\d+|\\*\\(\\d+\\) |Statistics\\(.*?\\)");

  private record Outcome(String plan, List<Row> rows) {}

  @Test
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void finalPlansAreThoseOfStockSpark() {
    Map<Integer, Outcome> expected;
    try (TestCluster cluster = start(TestCluster.stock())) {
      expected = run(cluster);
    }
    Map<Integer, Outcome> actual;
    try (TestCluster cluster = start(TestCluster.tcp())) {
      actual = run(cluster);
      assertThat(cluster.counters().get("bytes.tcp")).isPositive();
    }

    assertThat(expected.values().stream().map(Outcome::plan))
        .allMatch(plan -> plan.contains("isFinalPlan=true"))
        .anyMatch(plan -> plan.contains("BroadcastHashJoin"))
        .anyMatch(plan -> plan.contains("AQEShuffleRead coalesced"));
    assertSoftly(
        softly ->
            expected.forEach(
                (query, stock) -> {
                  Outcome ours = actual.get(query);
                  softly.assertThat(ours.plan()).as("plan of %d", query).isEqualTo(stock.plan());
                  softly.assertThat(ours.rows()).as("rows of %d", query).isEqualTo(stock.rows());
                }));
  }

  private static TestCluster start(TestCluster.Builder builder) {
    return builder
        .set("spark.sql.extensions", StagesInWaves.class.getName())
        .set("spark.sql.adaptive.optimizer.excludedRules", StagesInWaves.postponedRules())
        // A query and its subqueries race to be the one that runs a shared exchange.
        .set("spark.sql.exchange.reuse", "false")
        .start();
  }

  private static Map<Integer, Outcome> run(TestCluster cluster) {
    Tpch tpch = (Tpch) Workloads.parse("tpch:scale=0.01:maps=2:reducers=8");
    Map<Integer, Outcome> outcomes = new TreeMap<>();
    for (int number : queries()) {
      Dataset<Row> query = tpch.query(cluster.session(), number);
      query
          .sparkSession()
          .conf()
          .set("spark.sql.adaptive.autoBroadcastJoinThreshold", BROADCAST_THRESHOLD);
      List<Row> rows = query.collectAsList();
      String plan = query.queryExecution().executedPlan().toString();
      outcomes.put(number, new Outcome(IDS_AND_STATISTICS.matcher(plan).replaceAll(""), rows));
    }
    return outcomes;
  }

  private static List<Integer> queries() {
    String chosen = System.getProperty("rdmashuffle.test.queries");
    return chosen == null
        ? Tpch.ALL_QUERIES
        : Stream.of(chosen.split(",")).map(Integer::valueOf).toList();
  }
}
