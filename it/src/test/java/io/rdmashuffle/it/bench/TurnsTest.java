package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.bench.Row.Verdict;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TurnsTest {
  private final List<Trial> taken = new ArrayList<>();
  private double leastSeconds;

  @Test
  void rowsShareRunsAndSidesSwapPlaces() {
    measure(
        trial -> sample("a", 1),
        "tiny",
        Stream.of(Metric.REDUCE, Metric.JOB).map(metric -> againstStock(metric, "tiny", 2)));

    Trial stock = Trial.run(Variant.STOCK, "tiny");
    Trial tcp = Trial.run(Variant.TCP, "tiny");
    assertThat(taken).containsExactly(stock, tcp, tcp, stock, stock, tcp, tcp, stock);
  }

  @Test
  void warmUpIsNotCountedAndTheBetterStockSettingIsThePeer() {
    List<Row> rows =
        measure(
            trial -> {
              double seconds = !trial.variant().isStock() ? 4 : trial.noBypass() ? 5 : 8;
              return sample("a", Collections.frequency(taken, trial) == 1 ? 100 : seconds);
            },
            "",
            threeRows());

    assertThat(rows).extracting(Row::result).containsExactly(2.0, 1.25, 1.25);
    assertThat(rows)
        .extracting(Row::verdict)
        .containsExactly(Verdict.MET, Verdict.MISSED, Verdict.MET);
    assertThat(rows.get(1).sides())
        .extracting(Series::label)
        .containsExactly("tcp", "stock, no bypass", "stock-defaults");
    assertThat(rows.get(1).sides().get(0).values()).containsExactly(4.0, 4.0, 4.0);
  }

  @Test
  void wrongAnswerOrFailureCostsOnlyItsRow() {
    List<Row> rows =
        measure(
            trial -> {
              if (trial.equals(Trial.run(Variant.STOCK_DEFAULTS, "bulk"))) {
                throw new IOException("disk full");
              }
              return sample(trial.equals(Trial.run(Variant.TCP, "tiny")) ? "b" : "a", 1);
            },
            "",
            threeRows());

    assertThat(rows)
        .extracting(Row::verdict)
        .containsExactly(Verdict.FAILED, Verdict.MISSED, Verdict.FAILED);
    assertThat(rows.get(0).note()).isEqualTo("tiny on tcp: wrong answer: b instead of a");
    assertThat(rows.get(2).note()).contains("disk full");
  }

  @Test
  void rowsWithNoStockSideAreStillHeldToItsAnswer() {
    List<Row> rows = measure(t -> sample(t.variant().isStock() ? "a" : "b", 1), "", Suite.SPILL);

    assertThat(rows).hasSize(6).extracting(Row::verdict).containsOnly(Verdict.FAILED);
    assertThat(taken).filteredOn(trial -> trial.variant().isStock()).hasSize(6);
  }

  @Test
  void shortJobIsRepeatedOnAllSidesUntilStockHasSpentLongEnough() {
    leastSeconds = 5;

    Row row =
        measure(t -> sample("a", t.variant().isStock() ? 2 : 1), "join", Suite.HEADLINE).get(0);

    // Five passes to warm up, and three in each of three rounds.
    assertThat(taken.stream().distinct().map(Trial::label))
        .containsExactlyInAnyOrder("tcp", "stock, no bypass", "stock-defaults", "floor");
    assertThat(taken)
        .allSatisfy(trial -> assertThat(Collections.frequency(taken, trial)).isEqualTo(14));
    assertThat(row.sides().get(1).values()).containsExactly(2.0, 2.0, 2.0);
  }

  @Test
  void wholeCpuIsJudgedApartFromTheTime() {
    Row row =
        measure(t -> sample("a", t.variant().isStock() ? 8 : 5), "sql200", Suite.HEADLINE).get(0);

    assertThat(row.verdict()).isEqualTo(Verdict.MET);
    assertThat(row.cpu())
        .extracting(Row::result, Row::verdict)
        .containsExactly(1.6, Verdict.MISSED);
  }

  @Test
  void floorIsShownAndIsNeitherAPeerNorHeldToTheAnswer() {
    Row row =
        measure(
                t ->
                    t.action() == Trial.Action.FLOOR
                        ? sample("b", 1)
                        : sample("a", t.variant().isStock() ? 8 : 4),
                "sql200",
                Suite.HEADLINE)
            .get(0);

    assertThat(row.andCpu()).extracting(Row::result).containsExactly(2.0, 2.0);
    assertThat(row.andCpu()).extracting(each -> each.floor().median()).containsExactly(1.0, 1.0);
  }

  @Test
  void sidesThatAreAliveTogetherRunTheSameJobs() {
    List<Comparison> all =
        Stream.of(Suite.values()).flatMap(suite -> suite.comparisons(1).stream()).toList();

    List<List<Comparison>> groups = Lineups.of(all);

    assertThat(groups.stream().flatMap(List::stream)).containsExactlyInAnyOrderElementsOf(all);
    for (List<Comparison> group : groups) {
      assertThat(Lineups.families(group))
          .extracting(Lineups::variants)
          .containsOnly(Lineups.variants(group));
    }
    assertThat(groups)
        .allSatisfy(
            group ->
                assertThat(group)
                    .extracting(Comparison::conditions)
                    .containsOnly(group.get(0).conditions()));
    assertThat(Lineups.of(Suite.COMBINING.comparisons(1))).hasSize(1);
    assertThat(Lineups.of(Suite.VERBS_JOB.comparisons(1))).hasSize(1);
  }

  private static Stream<Comparison> threeRows() {
    return Stream.of(
        againstStock(Metric.REDUCE, "tiny", 2),
        againstStock(Metric.REDUCE, "sql200", 1.3),
        againstStock(Metric.REDUCE, "bulk", 1.2));
  }

  private static Comparison againstStock(Metric metric, String workload, double target) {
    return new Comparison(
        "test",
        workload,
        metric,
        Trial.run(Variant.TCP, workload),
        Suite.stockTrials(Variant.STOCK, workload),
        Target.atLeast(target));
  }

  private List<Row> measure(Turns.Sampler sampler, String only, Suite suite) {
    return measure(sampler, only, suite.comparisons(1).stream());
  }

  private List<Row> measure(Turns.Sampler sampler, String only, Stream<Comparison> rows) {
    Turns.Sampler recording =
        trial -> {
          taken.add(trial);
          return sampler.sample(trial);
        };
    return new Turns(recording, 1, leastSeconds, message -> {})
        .measure(
            rows.filter(comparison -> comparison.measure().contains(only))
                .map(comparison -> comparison.withPairs(3))
                .toList());
  }

  private static Sample sample(String answer, double seconds) {
    return new Sample(
        answer, Map.of(Metric.REDUCE, seconds, Metric.JOB, seconds, Metric.CPU, seconds), Map.of());
  }
}
