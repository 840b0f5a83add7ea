package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.rdmashuffle.it.bench.Row.Verdict;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

class ResultsTest {
  private static final Series LOW = Series.of("low", List.of(1.0, 4.0, 2.0, 3.0));
  private static final Series HIGH = Series.of("high", List.of(4.0, 4.0, 6.0, 6.0));

  @Test
  void ratioPointsTheWayOfItsTarget() {
    Row time = row(Metric.JOB, Target.atLeast(2));
    Row rate = row(Metric.THROUGHPUT, Target.atLeast(0.9));
    Row cost = row(Metric.OWNER_CPU, Target.atMost(0.05));

    assertThat(List.of(time.result(), time.low(), time.high())).containsExactly(2.0, 1.0, 4.0);
    assertThat(List.of(rate.result(), cost.result())).containsExactly(0.5, 0.5);
    assertThat(List.of(time, rate, cost))
        .extracting(Row::verdict)
        .containsExactly(Verdict.MET, Verdict.MISSED, Verdict.MISSED);
  }

  @Test
  void loneReadingIsComparedWithEachOfOurs() {
    Series lone = Series.of("lone", List.of(2.0));

    Row row = Row.of("s", "memory", Metric.MEMORY, LOW, List.of(lone), Target.atMost(1));

    assertThat(List.of(row.result(), row.low(), row.high())).containsExactly(1.25, 0.5, 2.0);
  }

  @Test
  void tableJsonAndChartShowEveryRow(@TempDir Path out) throws Exception {
    List<Row> rows =
        List.of(
            row(Metric.JOB, Target.atLeast(3))
                .withCpu(
                    row(Metric.CPU, Target.atLeast(1.5))
                        .withFloor(Series.of("floor", List.of(0.25)))),
            row(Metric.OWNER_CPU, Target.atMost(1)),
            Row.failed("s", "broken", Target.NONE, "disk full"));
    Results results = new Results("it/bench", List.of(new Results.Section("A & B", "<x>", rows)));

    results.write(out);

    assertThat(Results.read(out)).isEqualTo(results);
    assertThat(results.anyFailed()).isTrue();
    assertThat(Table.of(results))
        .contains(
            "2.5 (1.0-4.0) | 5.0 (4.0-6.0) high | 2.0 (1.0-4.0)",
            "MISSED",
            "whole CPU",
            "0.25 (0.25-0.25)",
            ">= 1.5",
            "broken: disk full");
    Document chart =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(out.resolve("chart.svg").toFile());
    assertThat(chart.getDocumentElement().getTextContent())
        .contains("A & B", "2.0 (>= 3)", "2.0 (>= 1.5)", "0.5 (<= 1)", "failed");
    assertThat(out.resolve("chart-plain.svg"))
        .content()
        .contains("whole CPU")
        .doesNotContain("&gt;=", "&lt;=", "target", "#e69f00");
  }

  @Test
  void perftestRateIsConvertedAndNeverGuessed() throws IOException {
    assertThat(Perftest.megabytesPerSecond("a warning\n 0.400000\n")).isEqualTo(50);
    for (String output : List.of("", " 0.000000", " inf", "Unable to connect")) {
      assertThatIOException().isThrownBy(() -> Perftest.megabytesPerSecond(output));
    }
  }

  private static Row row(Metric metric, Target target) {
    return Row.of("s", metric.label, metric, LOW, List.of(HIGH), target);
  }
}
