package io.rdmashuffle.it.operator;

import static io.rdmashuffle.it.harness.Pages.awaitPage;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.harness.DriverLog;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.shuffle.rdma.monitor.RdmaShuffleProgress;
import org.apache.spark.shuffle.rdma.monitor.RdmaShuffleSummary;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** it/checks/full/monitoring runs this on the oldest and the newest Spark. */
@Tag(Tags.CLUSTER)
class MonitoringTest {
  private static final String METRIC = "metrics_spark_driver_rdmaShuffle_";

  @TempDir Path eventLogs;

  @Test
  void showsAJobInTheTabTheMetricsAndTheEventLog() throws Exception {
    long directBytes;
    String application;
    try (TestCluster cluster =
        observable(TestCluster.tcp())
            .set("spark.metrics.conf", Project.path("conf/metrics.properties.template").toString())
            .set("spark.metrics.namespace", "spark")
            .start()) {
      application = cluster.context().sc().applicationId();
      String ui = cluster.context().sc().uiWebUrl().get();
      shuffle(cluster.context());
      Map<String, Long> counters = cluster.counters();
      long soFar = counters.get("bytes.direct");
      assertThat(soFar).isPositive();

      String line = METRIC + "bytes_direct_Value{type=\"gauges\"} " + soFar + "\n";
      awaitPage(ui + "/metrics/prometheus/", line);
      String labels =
          "{application_id=\"%s\",application_name=\"test-cluster\"} ".formatted(application);
      assertTemplatesFind(
          awaitPage(ui + "/rdma/metrics/", "bytes_remote_total" + labels + soFar + "\n"));
      assertDocumented(counters);
      assertThat(awaitPage(ui + "/rdma/", "<td>tcp</td>"))
          .contains(
              "Direct:</strong><span> 100.0% of ",
              "RDMA:</strong><span> 0.0% of ", "<th>qpNum</th>", "<td>0</td>", "<td>1</td>");
      assertThat(awaitPage(ui + "/jobs/", "RDMA Shuffle")).contains("/rdma/");
      assertThat(Executors.onEach(cluster.context(), MonitoringTest::directBytesByJmx).values())
          .satisfies(each -> assertThat(each.stream().mapToLong(b -> b).sum()).isEqualTo(soFar));

      // The application ends before the next report is due.
      shuffle(cluster.context());
      directBytes = cluster.counters().get("bytes.direct");
    }
    JsonNode summary = summary();
    assertThat(summary.at("/bytes/direct").asLong()).isEqualTo(directBytes);
    assertThat(summary.at("/bytes/tcp").asLong()).isEqualTo(directBytes);
    assertThat(summary.at("/bytes/remote").asLong()).isEqualTo(directBytes);
    assertThat(summary.at("/sparkWriter/serializer").asLong()).isEqualTo(8);
    assertThat(summary.at("/complete").asBoolean()).isTrue();
    assertStockHistoryServerOpens(application);
  }

  @Test
  @Tag(Tags.FULL)
  void saysWhyBlocksTookTheFallback() throws Exception {
    try (TestCluster cluster =
        observable(TestCluster.tcp())
            .set("spark.shuffle.rdma.fallback.enabled", "true")
            .set("spark.authenticate", "true")
            .set("spark.authenticate.secret", "only-for-this-test")
            .set("spark.network.crypto.enabled", "true")
            .start()) {
      shuffle(cluster.context());
      long blocks = cluster.counters().get("fallbacks.encryption");
      assertThat(blocks).isPositive();
      assertThat(
              awaitPage(
                  cluster.context().sc().uiWebUrl().get() + "/rdma/", " encryption " + blocks))
          .contains("Executors without a transport", "spark.network.crypto.enabled is on");
    }
    JsonNode summary = summary();
    assertThat(summary.at("/bytes/fallback").asLong()).isPositive();
    assertThat(summary.at("/fallbacks/encryption").asLong()).isPositive();
    assertThat(summary.at("/failingPeers/1/reason").asText()).contains("in the clear");
  }

  @Test
  void warnsOnceWhileTheApplicationRunsThatMostBytesWereStaged() throws Exception {
    String warning = "Most shuffle bytes were staged";
    try (DriverLog driver = new DriverLog()) {
      try (TestCluster cluster =
          observable(TestCluster.tcp())
              .set("spark.shuffle.rdma.maxPinnedBytes", "0")
              .set("spark.shuffle.rdma.onDemandPaging", "true")
              .set("spark.shuffle.rdma.reportInterval", "300ms")
              .start()) {
        shuffle(cluster.context());
        assertThat(driver.await(warning))
            .containsPattern("A pin budget of [1-9][\\d.]+ KiB")
            .contains("spark.shuffle.rdma.maxPinnedBytes=auto");
        assertThat(awaitPage(cluster.context().sc().uiWebUrl().get() + "/rdma/", warning))
            .contains("<td>off, because no RDMA device is in use");
        shuffle(cluster.context());
      }
      assertThat(driver.lines(warning)).hasSize(1);
      assertThat(driver.await("RDMA Shuffle summary"))
          .contains(": 0.0% of the remote bytes went direct");
    }
  }

  @Test
  void worksInLocalMode() throws Exception {
    SparkConf conf =
        new SparkConf(false)
            .setMaster("local[1]")
            .setAppName("local")
            .set("spark.shuffle.manager", Executors.RDMA_MANAGER);
    observed().forEach(conf::set);
    try (JavaSparkContext context = new JavaSparkContext(conf)) {
      shuffle(context);
      awaitPage(context.sc().uiWebUrl().get() + "/rdma/", "<td>driver</td>");
    }
    assertThat(summary().at("/bytes/local").asLong()).isPositive();
  }

  private Map<String, String> observed() {
    return Map.of(
        "spark.ui.enabled", "true",
        "spark.ui.port", "0",
        "spark.eventLog.enabled", "true",
        "spark.eventLog.dir", eventLogs.toUri().toString(),
        "spark.eventLog.compress", "false",
        "spark.eventLog.rolling.enabled", "false");
  }

  private TestCluster.Builder observable(TestCluster.Builder builder) {
    observed().forEach(builder::set);
    return builder;
  }

  private static void shuffle(JavaSparkContext context) {
    List<Integer> numbers = IntStream.range(0, 10_000).boxed().toList();
    assertThat(
            context
                .parallelize(numbers, 4)
                .mapToPair(n -> new Tuple2<>(n % 1000, n))
                .groupByKey(4)
                .count())
        .isEqualTo(1000);
  }

  private static long directBytesByJmx() throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName pattern = new ObjectName("metrics:name=*.rdmaShuffle.bytes.direct,*");
    return (Long) server.getAttribute(server.queryNames(pattern, null).iterator().next(), "Value");
  }

  /** it/verify has promtool check the scrape that this leaves. */
  private static void assertTemplatesFind(String scrape) throws IOException {
    Files.writeString(Project.path("it/target/scrape.txt"), scrape);
    for (String template : List.of("grafana-dashboard.json", "prometheus-rules.yaml")) {
      assertThat(
              Pattern.compile("rdma_shuffle_(?!service_)\\w+")
                  .matcher(Files.readString(Project.path("conf/" + template)))
                  .results())
          .as(template)
          .isNotEmpty()
          .allSatisfy(name -> assertThat(scrape).contains(name.group() + "{"));
    }
  }

  private static void assertDocumented(Map<String, Long> counters) throws IOException {
    String page = Files.readString(Project.path("docs/monitoring.md"));
    assertThat(counters.keySet())
        .as("counters that docs/monitoring.md lacks")
        .filteredOn(name -> !page.contains("`" + name + "`"))
        .isEmpty();
  }

  /** Also reads it as a History Server that has the plugin's jar would. */
  private JsonNode summary() throws IOException {
    try (Stream<Path> files = Files.list(eventLogs)) {
      Path log =
          files.filter(f -> !f.getFileName().toString().startsWith(".")).findAny().orElseThrow();
      List<String> lines =
          Files.readAllLines(log).stream()
              .filter(line -> line.contains(RdmaShuffleSummary.class.getName()))
              .toList();
      assertThat(lines).hasSize(1);
      assertThat(JsonProtocol.sparkEventFromJson(lines.get(0)))
          .isInstanceOf(RdmaShuffleSummary.class);
      return new ObjectMapper().readTree(lines.get(0));
    }
  }

  private void assertStockHistoryServerOpens(String application) throws Exception {
    try (HistoryServer server = HistoryServer.stock(eventLogs)) {
      awaitPage(server.url("/api/v1/applications?status=completed"), application);
      assertThat(awaitPage(server.url("/history/" + application + "/jobs/"), "Completed Jobs"))
          .doesNotContain("/rdma/");
      assertThat(server.output())
          .contains("Drop unrecognized event", RdmaShuffleProgress.class.getName())
          .doesNotContain("Malformed");
    }
  }
}
