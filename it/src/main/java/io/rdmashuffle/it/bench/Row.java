package io.rdmashuffle.it.bench;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One line of the results.
 *
 * @param sides ours, then those compared with, the best of them first. Empty if the row failed.
 * @param floor the same job with no shuffle, if it was run
 * @param result the ratio of the first two sides' medians, or the figure of a lone side
 * @param low the least such result from a single pair; {@code high} is the greatest
 * @param counters those of our side's last run
 * @param cpu for a whole job, the same runs by the executors' whole CPU
 */
record Row(
    String suite,
    String measure,
    String unit,
    List<Series> sides,
    @Nullable Series floor,
    double result,
    double low,
    double high,
    Target target,
    Verdict verdict,
    String note,
    Map<String, Long> counters,
    @Nullable Row cpu) {

  enum Verdict {
    MET,
    MISSED,
    NO_TARGET,
    /** No figure: a run failed, gave a wrong answer, or took the wrong path. */
    FAILED
  }

  static Row of(
      String suite,
      String measure,
      Metric metric,
      Series ours,
      List<Series> others,
      Target target) {
    List<Series> sides = new ArrayList<>(others);
    Comparator<Series> byMedian = Comparator.comparingDouble(Series::median);
    sides.sort(metric == Metric.THROUGHPUT ? byMedian.reversed() : byMedian);
    sides.add(0, ours);
    Series pairs = ours;
    double result = ours.median();
    if (!others.isEmpty()) {
      Series best = sides.get(1);
      result = target.ratio(metric, ours.median(), best.median());
      pairs =
          Series.of(
              "pairs",
              IntStream.range(0, ours.values().size())
                  .mapToObj(i -> target.ratio(metric, ours.values().get(i), best.partnerOf(i)))
                  .toList());
    }
    return new Row(
        suite,
        measure,
        metric.unit,
        sides,
        null,
        result,
        pairs.min(),
        pairs.max(),
        target,
        target.judge(result),
        "",
        Map.of(),
        null);
  }

  static Row failed(String suite, String measure, Target target, String reason) {
    return new Row(
        suite,
        measure,
        "",
        List.of(),
        null,
        0,
        0,
        0,
        target,
        Verdict.FAILED,
        reason,
        Map.of(),
        null);
  }

  Row with(String newNote, Map<String, Long> newCounters) {
    return new Row(
        suite,
        measure,
        unit,
        sides,
        floor,
        result,
        low,
        high,
        target,
        verdict,
        newNote,
        newCounters,
        cpu);
  }

  Stream<Row> andCpu() {
    return Stream.concat(Stream.of(this), Stream.ofNullable(cpu));
  }

  Row withFloor(Series newFloor) {
    return new Row(
        suite, measure, unit, sides, newFloor, result, low, high, target, verdict, note, counters,
        cpu);
  }

  Row withCpu(Row newCpu) {
    return new Row(
        suite, measure, unit, sides, floor, result, low, high, target, verdict, note, counters,
        newCpu);
  }
}
