package org.apache.spark.shuffle.rdma.ui;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.rdmashuffle.counters.Counter;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.FiguresJson;
import org.apache.spark.shuffle.rdma.monitor.live.SimulatedApplication;
import org.junit.jupiter.api.Test;

class TabTest {
  private static final String BASE = "/proxy/history/app/2";

  private static final SparkConf CONF =
      new SparkConf(false)
          .set("spark.shuffle.service.enabled", "true")
          .set("spark.dynamicAllocation.enabled", "true")
          .set("spark.app.id", "app-1")
          .setAppName("a \"b\"\\\n");

  private final SimulatedApplication application = new SimulatedApplication(5000);

  @Test
  void leadsWithTheShareThatWentDirectAndTheJsonSaysTheSame() throws IOException {
    application.submit(4, 1, "a join", 9);
    application.read(
        "0",
        4,
        1,
        Map.of(
            "bytes.direct", 1024L,
            "bytes.staged", 2048L,
            "bytes.fallback", 1024L,
            "fallbacks.unreachable", 3L));
    application.set("0", Counter.OUTPUT_BYTES_PEAK, 1 << 30);
    String reason = "endpoint record cannot be had";
    String page = page("", false, 1);
    assertThat(page.replaceAll("<.*?>", ""))
        .startsWith("Direct: 25.0% of 4.0 KiB remote")
        .contains("--conf spark.shuffle.rdma.maxPinnedBytes=1127m");
    assertThat(page.substring(page.indexOf("id=\"stages\"")))
        .contains(
            "<a href=\"" + BASE + "/stages/stage/?id=4&amp;attempt=1\">4 (retry 1)</a> running",
            "<a href=\"" + BASE + "/SQL/execution/?id=9\">9</a>",
            "unreachable 3 (",
            reason);
    assertThat(page)
        .contains("direct 1.0 KiB, staged 2.0 KiB, fallback 1.0 KiB, local 0 B</title>");

    JsonNode json = FiguresJson.MAPPER.readTree(TabJson.of(CONF, application.figures()));
    assertThat(json.at("/directShare").asDouble()).isEqualTo(0.25);
    assertThat(json.at("/totals/bytes.local").isNumber()).isTrue();
    assertThat(json.at("/stages/0/counters/bytes.staged").asLong()).isEqualTo(2048);
    assertThat(json.at("/timeline/steps/0/fallback").asLong()).isEqualTo(1024);
    assertThat(json.at("/fallbackReasons/unreachable").asText()).contains(reason);
    assertThat(json.at("/advice/0/settings/spark.shuffle.rdma.maxPinnedBytes").asText())
        .isEqualTo("1127m");
  }

  @Test
  void afterAScaleDownItSaysWhyAndShowsNothingOfTheEndedExecutorAsHeld() {
    application.read("0", 1, 0, Map.of("bytes.fallback", 1024L, "fallbacks.ownerEnded", 3L));
    for (Counter level :
        List.of(Counter.PINNED_BYTES, Counter.PINNED_BUDGET, Counter.CONNECTIONS_OUTGOING)) {
      application.set("1", level, 777);
    }
    assertThat(page("", false, 1)).contains("777 B of 777 B", "777 / 0");

    application.release("1");

    assertThat(page("", false, 1))
        .contains(
            "ownerEnded 3 (The executor that wrote them has ended, and no host service serves them)",
            "run the host service",
            "<td>1 (ended)</td>",
            "--conf spark.shuffle.service.enabled=false")
        .doesNotContain("777", "doctor", "For example");
  }

  @Test
  void saysWhySparksWriterRanAndWhatPassedUnseen() {
    application.set("0", Counter.OUTPUTS_SPARK_WRITER, 2);
    application.set("0", Counter.SPARK_WRITER_ENCRYPTION, 2);
    application.submit(1, 0, "", -1);
    application.sparkCounts(1, 2048, 0);
    application.complete(1, 0);
    application.pass(60_000);

    assertThat(page("", false, 1).replaceAll("<.*?>", ""))
        .startsWith("Direct: 0.0% of 2.0 KiB remote")
        .contains("Spark counted 2.0 KiB more", "wrote 2 of 2 map outputs: encryption 2 (spark.io");
  }

  @Test
  void prometheusGetsEverySeriesWithTheApplicationsName() {
    application.read("0", 1, 0, Map.of("bytes.direct", 9L, "fallbacks.ownerEnded", 3L));
    String labels = "{application_id=\"app-1\",application_name=\"a \\\"b\\\"\\\\\\n\"";

    List<String> series =
        MetricsPage.of(CONF, application.figures())
            .lines()
            .filter(line -> !line.startsWith("#"))
            .toList();

    assertThat(series)
        .hasSize(Counter.values().length + 1)
        .allMatch(line -> line.contains(labels))
        .contains(
            "rdma_shuffle_bytes_direct_total" + labels + "} 9",
            "rdma_shuffle_fallbacks_total" + labels + ",cause=\"ownerEnded\"} 3",
            "rdma_shuffle_output_peak_bytes" + labels + "} 0");
  }

  @Test
  void anApplicationThatHasReadNothingHasNoAdviceAndNoChart() throws IOException {
    assertThat(page("", false, 1))
        .contains("no remote shuffle bytes yet")
        .doesNotContain("What to change", "<svg", "<table");
    assertThat(
            FiguresJson.MAPPER
                .readTree(TabJson.of(CONF, application.figures()))
                .get("directShare")
                .isNull())
        .isTrue();
  }

  @Test
  void whatComesFromOutsideStaysText() {
    String name = "\"><i>&";
    application.sayEverywhere(name);
    application.submit(1, 0, name, 0);
    application.read(name, 1, 0, Map.of("fallbacks." + name, 1L, "fallbacks.slow", 1L));
    PageRequest request = new PageRequest(name, name, false, 1, stage -> true);
    assertThat(TabPage.of(CONF, application.figures(), request).toString())
        .doesNotContain("<i>")
        .contains("<td>&quot;&gt;&lt;i&gt;&amp;</td>", "href=\"&quot;&gt;&lt;i&gt;&amp;/stages/");
    assertThat(TabPage.of(CONF, ApplicationFigures.ofNote(name), request).toString())
        .doesNotContain("<i>");
  }

  @Test
  void manyStagesAreSortedAcrossPagesAndManyExecutorsAreFolded() {
    for (int stage = 0; stage < 2000; stage++) {
      long staged = stage == 777 ? 1000 : 1;
      application.read(
          String.valueOf(stage % 200),
          stage,
          0,
          Map.of("bytes.direct", 9L, "bytes.staged", staged));
    }
    assertThat(linkedStages(page("", false, 1))).hasSize(StageTable.ROWS_ON_PAGE).startsWith(1999);
    assertThat(linkedStages(page("staged", false, 1))).startsWith(777, 1999);
    assertThat(linkedStages(page("share", true, -5))).startsWith(777);
    assertThat(linkedStages(page("stage", true, 2))).startsWith(50);
    assertThat(linkedStages(page("stage", true, Integer.MAX_VALUE))).endsWith(1999);
    assertThat(page("", false, 1)).contains("<details>", "<td>199</td>").doesNotContain("open=");
  }

  @Test
  void aStageThatSparkHasDroppedHasNoLink() {
    application.read("0", 1, 0, Map.of("bytes.direct", 1L));
    application.read("0", 2, 0, Map.of("bytes.direct", 1L));
    PageRequest request = new PageRequest(BASE, "", false, 1, stage -> stage.id() == 2);
    assertThat(linkedStages(TabPage.of(CONF, application.figures(), request).toString()))
        .containsExactly(2);
  }

  private String page(String sort, boolean ascending, int number) {
    PageRequest request = new PageRequest(BASE, sort, ascending, number, stage -> true);
    return TabPage.of(CONF, application.figures(), request).toString();
  }

  private static List<Integer> linkedStages(String page) {
    return Pattern.compile("/stages/stage/\\?id=(\\d+)")
        .matcher(page)
        .results()
        .map(found -> Integer.valueOf(found.group(1)))
        .toList();
  }
}
