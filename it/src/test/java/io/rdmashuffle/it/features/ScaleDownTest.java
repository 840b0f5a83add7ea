package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.rdmashuffle.it.harness.DriverLog;
import io.rdmashuffle.it.harness.Pages;
import io.rdmashuffle.it.harness.Ports;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.testing.Tags;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the plugin reports where Spark's shuffle service lets executors go. */
@Tag(Tags.CLUSTER)
class ScaleDownTest {
  private static final Pairs JOB = Pairs.SMALL;

  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(JOB);
  }

  /** The next executors take over the fixed port, and would refuse the old owners' tokens. */
  @Test
  void releasedOwnersDrawNoWarningAndTheTabSaysWhatToDo() throws Exception {
    try (ShuffleService service = new ShuffleService();
        DriverLog driver = new DriverLog()) {
      TestCluster cluster =
          observed(service)
              .set("spark.dynamicAllocation.enabled", "true")
              .set("spark.dynamicAllocation.initialExecutors", "1")
              .set("spark.dynamicAllocation.maxExecutors", "1")
              .set("spark.dynamicAllocation.executorIdleTimeout", "4s")
              .set("spark.shuffle.rdma.port", Integer.toString(Ports.free(1).get(0)))
              .startWithoutWaiting();
      try (cluster) {
        JavaSparkContext context = cluster.context();
        JavaPairRDD<Long, byte[]> shuffled = JOB.written(context);
        Checks.await(
            "all owners are released",
            () -> cluster.executorPids().isEmpty() && Executors.live(context).isEmpty());

        assertThat(Pairs.answer(shuffled)).isEqualTo(Stock.answerOf(JOB));

        JsonNode figures = settledFigures(cluster);
        JsonNode totals = figures.get("totals");
        assertThat(totals.path("fallbacks.ownerEnded").asLong())
            .isEqualTo(JOB.maps() * JOB.reducers());
        assertThat(totals.get("bytes.fallback")).isEqualTo(totals.get("bytes.remote"));
        assertThat(figures.get("fallbackReasons").fieldNames())
            .toIterable()
            .containsExactly("ownerEnded");
        assertThat(figures.get("failingPeers")).isEmpty();
        assertThat(figures.get("advice").findValuesAsText("counter"))
            .containsExactly("fallbacks.ownerEnded");
        assertThat(figures.get("executors"))
            .filteredOn(each -> each.get("removed").asBoolean())
            .isNotEmpty()
            .allSatisfy(
                each ->
                    assertThat(each.get("counters").fieldNames())
                        .toIterable()
                        .doesNotContain("pinned.bytes", "regions", "connections.accepted"));
        assertThat(Pages.awaitPage(tab(cluster), " (ended)</td>"))
            .contains("The executor that wrote them has ended", "shuffleTracking.enabled=true")
            .doesNotContain("doctor");
      }
      assertThat(driver.warnings()).isEmpty();
      assertThat(String.join("\n", cluster.executorLogs().values()))
          .containsPattern(" INFO .*Their owner, executor .* has ended")
          .doesNotContain("Rejected a tcp connection")
          .satisfies(log -> assertThat(Checks.pluginWarnings(log)).isEmpty());
    }
  }

  @Test
  void aLiveOwnerBehindABrokenLinkIsUnreachable() throws Exception {
    try (ShuffleService service = new ShuffleService();
        DriverLog driver = new DriverLog()) {
      try (TestCluster cluster =
          observed(service)
              .set("spark.shuffle.rdma.tcp.advertisedPort", Integer.toString(Ports.free(1).get(0)))
              .start()) {
        Map<String, Long> grown = Checks.likeStock(cluster, JOB);

        Checks.assertFellBack(grown, "unreachable");
        assertThat(grown).containsEntry("fallbacks.ownerEnded", 0L);
        Pages.awaitPage(tab(cluster), "Cannot connect to executor");
        Pages.awaitPage(tab(cluster), "Run the doctor");
      }
      assertThat(driver.warnings()).singleElement().asString().contains("unreachable");
    }
  }

  private static TestCluster.Builder observed(ShuffleService service) {
    return Checks.tcp()
        .setAll(service.settings())
        .unset("spark.shuffle.rdma.fallback.enabled")
        .set("spark.shuffle.rdma.reportInterval", "500ms")
        .set("spark.ui.enabled", "true")
        .set("spark.ui.port", "0");
  }

  private static JsonNode settledFigures(TestCluster cluster) throws InterruptedException {
    return Pages.awaitJson(
        tab(cluster) + "json/",
        json ->
            json.at("/totals/bytes.remote").asLong() > 0
                && json.at("/totals/bytes.remote").equals(json.at("/totals/bytes.fallback")));
  }

  private static String tab(TestCluster cluster) {
    return cluster.context().sc().uiWebUrl().get() + "/rdma/";
  }
}
