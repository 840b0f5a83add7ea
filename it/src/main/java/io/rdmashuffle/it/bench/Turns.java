package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.bench.Trial.Action;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Runs the trials of some comparisons in turns, checks every run, and makes the rows. */
final class Turns {
  /** Runs a trial on its variant's application, and refuses a run that took the wrong path. */
  interface Sampler {
    Sample sample(Trial trial) throws IOException;
  }

  /** Bounds a round of a job that is far too short for its purpose. */
  private static final int MAX_PASSES = 8;

  private final Sampler sampler;
  private final int warmUps;
  private final double leastSeconds;
  private final Consumer<String> progress;
  private final Map<Trial, List<Sample>> samples = new HashMap<>();
  private final Map<Trial, String> failures = new HashMap<>();
  private final Map<String, String> answers = new HashMap<>();

  /** Each round repeats its job on all sides until stock Spark has spent {@code leastSeconds}. */
  Turns(Sampler sampler, int warmUps, double leastSeconds, Consumer<String> progress) {
    this.sampler = sampler;
    this.warmUps = warmUps;
    this.leastSeconds = leastSeconds;
    this.progress = progress;
  }

  /** A trial that fails costs only the rows that need it. */
  List<Row> measure(List<Comparison> comparisons) {
    Lineups.families(comparisons).forEach(this::takeTurns);
    return comparisons.stream().map(this::row).toList();
  }

  private void takeTurns(List<Comparison> family) {
    int pairs = family.stream().mapToInt(Comparison::pairs).max().orElseThrow();
    List<Trial> trials =
        new ArrayList<>(family.stream().flatMap(c -> c.trials().stream()).distinct().toList());
    // Stock Spark goes first, so that the others are held to its answer.
    trials.sort((a, b) -> Boolean.compare(b.variant().isStock(), a.variant().isStock()));
    for (int round = 1 - warmUps; round <= pairs; round++) {
      Map<Trial, List<Sample>> runs = takeRound(trials, round, pairs);
      for (Map.Entry<Trial, List<Sample>> run : runs.entrySet()) {
        if (round > 0 || run.getKey().action() == Action.RUN_ONCE) {
          samples
              .computeIfAbsent(run.getKey(), key -> new ArrayList<>())
              .add(Sample.mean(run.getValue()));
        }
      }
    }
  }

  private Map<Trial, List<Sample>> takeRound(List<Trial> trials, int round, int pairs) {
    String turn = round > 0 ? round + "/" + pairs : "warm-up";
    // A cold JVM spends its first seconds on one slow job, which warms little.
    double seconds = round > 0 ? leastSeconds : 2 * leastSeconds;
    Map<Trial, List<Sample>> runs = new HashMap<>();
    int pass = 0;
    do {
      for (Trial trial : trials) {
        if (!failures.containsKey(trial) && isDue(trial, round, pass)) {
          take(trial, turn)
              .ifPresent(run -> runs.computeIfAbsent(trial, key -> new ArrayList<>()).add(run));
        }
      }
      // No side always inherits the same neighbour's compilation and writeback.
      Collections.reverse(trials);
    } while (++pass < MAX_PASSES && stockTookLessThan(seconds, runs));
    return runs;
  }

  private boolean stockTookLessThan(double seconds, Map<Trial, List<Sample>> runs) {
    return runs.entrySet().stream()
        .filter(
            run ->
                run.getKey().variant().isStock()
                    && !Set.of(Action.RUN_ONCE, Action.SERVE, Action.FLOOR)
                        .contains(run.getKey().action()))
        .filter(run -> !failures.containsKey(run.getKey()))
        .anyMatch(
            run -> run.getValue().stream().mapToDouble(s -> figure(s, Metric.JOB)).sum() < seconds);
  }

  private boolean isDue(Trial trial, int round, int pass) {
    return trial.action() != Action.RUN_ONCE
        || (round == 1 - warmUps
            && pass == 0
            && !(trial.variant().isStock() && answers.containsKey(trial.workload())));
  }

  private Optional<Sample> take(Trial trial, String turn) {
    try {
      Sample sample = sampler.sample(trial);
      String expected =
          trial.action() == Action.FLOOR
              ? sample.answer()
              : answers.computeIfAbsent(trial.workload(), workload -> sample.answer());
      if (!expected.equals(sample.answer())) {
        throw new IOException("wrong answer: " + sample.answer() + " instead of " + expected);
      }
      progress.accept(
          "%-7s %s on %s: %s".formatted(turn, trial.workload(), trial.label(), figures(sample)));
      return Optional.of(sample);
    } catch (IOException e) {
      String reason = "%s on %s: %s".formatted(trial.workload(), trial.label(), e.getMessage());
      failures.put(trial, reason);
      progress.accept("FAILED  " + reason);
      return Optional.empty();
    }
  }

  private Row row(Comparison comparison) {
    Optional<String> failure =
        comparison.trials().stream().filter(failures::containsKey).map(failures::get).findFirst();
    if (failure.isPresent()) {
      return Row.failed(
          comparison.suite(), comparison.measure(), comparison.target(), failure.get());
    }
    List<Sample> runs = samplesOf(comparison.ours());
    Sample last = runs.get(runs.size() - 1);
    Row row =
        row(comparison, comparison.measure(), comparison.metric(), comparison.target())
            .with(comparison.ours().variant().remark(last), last.counters());
    if (comparison.metric() != Metric.JOB) {
      return row;
    }
    String measure = comparison.measure() + ", " + Metric.CPU.label;
    return row.withCpu(row(comparison, measure, Metric.CPU, comparison.cpuTarget()));
  }

  private Row row(Comparison comparison, String measure, Metric metric, Target target) {
    Trial ours = comparison.ours();
    Trial floor = comparison.floor();
    Row row =
        Row.of(
            comparison.suite(),
            measure,
            metric,
            series(ours, metric, ours),
            comparison.others().stream().map(other -> series(other, metric, ours)).toList(),
            target);
    return floor == null ? row : row.withFloor(series(floor, metric, ours));
  }

  private Series series(Trial trial, Metric metric, Trial ours) {
    String label = trial.workload().equals(ours.workload()) ? trial.label() : trial.workload();
    return Series.of(
        label, samplesOf(trial).stream().map(sample -> figure(sample, metric)).toList());
  }

  private List<Sample> samplesOf(Trial trial) {
    return samples.getOrDefault(trial, List.of());
  }

  private static double figure(Sample sample, Metric metric) {
    return sample.figures().getOrDefault(metric, Double.NaN);
  }

  private static String figures(Sample sample) {
    return sample.figures().entrySet().stream()
        .sorted(Map.Entry.comparingByKey())
        .map(
            e ->
                "%s %s %s".formatted(e.getKey().label, Table.number(e.getValue()), e.getKey().unit))
        .collect(Collectors.joining(", "));
  }
}
