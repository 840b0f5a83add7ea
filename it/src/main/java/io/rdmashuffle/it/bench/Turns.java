package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.bench.Trial.Action;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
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

  private final Sampler sampler;
  private final int warmUps;
  private final int pairs;
  private final Consumer<String> progress;
  private final Map<Trial, List<Sample>> samples = new HashMap<>();
  private final Map<Trial, String> failures = new HashMap<>();
  private final Map<String, String> answers = new HashMap<>();

  Turns(Sampler sampler, int warmUps, int pairs, Consumer<String> progress) {
    this.sampler = sampler;
    this.warmUps = warmUps;
    this.pairs = pairs;
    this.progress = progress;
  }

  /** A trial that fails costs only the rows that need it. */
  List<Row> measure(List<Comparison> comparisons) {
    Map<String, Set<Trial>> families = new LinkedHashMap<>();
    for (Comparison comparison : comparisons) {
      families
          .computeIfAbsent(comparison.ours().family(), name -> new LinkedHashSet<>())
          .addAll(comparison.trials());
    }
    families.values().forEach(family -> takeTurns(new ArrayList<>(family)));
    return comparisons.stream().map(this::row).toList();
  }

  private void takeTurns(List<Trial> trials) {
    // Stock Spark goes first, so that the others are held to its answer.
    trials.sort((a, b) -> Boolean.compare(b.variant().isStock(), a.variant().isStock()));
    for (int round = 1 - warmUps; round <= pairs; round++) {
      for (Trial trial : trials) {
        if (!failures.containsKey(trial) && isDue(trial, round, trials)) {
          take(trial, round);
        }
      }
      // No side always inherits the same neighbour's compilation and writeback.
      Collections.reverse(trials);
    }
  }

  private boolean isDue(Trial trial, int round, List<Trial> family) {
    return switch (trial.action()) {
      case RUN_ONCE ->
          round == 1 - warmUps
              && !(trial.variant().isStock() && answers.containsKey(trial.workload()));
      case RUN_COLD -> round > 0 || !family.contains(trial.with(Action.RUN));
      default -> true;
    };
  }

  private void take(Trial trial, int round) {
    String turn = round > 0 ? round + "/" + pairs : "warm-up";
    try {
      Sample sample = sampler.sample(trial);
      String expected = answers.computeIfAbsent(trial.workload(), workload -> sample.answer());
      if (!expected.equals(sample.answer())) {
        throw new IOException("wrong answer: " + sample.answer() + " instead of " + expected);
      }
      if (round > 0 || trial.action() == Action.RUN_ONCE) {
        samples.computeIfAbsent(trial, key -> new ArrayList<>()).add(sample);
      }
      progress.accept(
          "%-7s %s on %s: %s".formatted(turn, trial.workload(), trial.label(), figures(sample)));
    } catch (IOException e) {
      String reason = "%s on %s: %s".formatted(trial.workload(), trial.label(), e.getMessage());
      failures.put(trial, reason);
      progress.accept("FAILED  " + reason);
    }
  }

  private Row row(Comparison comparison) {
    Metric metric = comparison.metric();
    Trial ours = comparison.ours();
    Optional<String> failure =
        comparison.trials().stream().filter(failures::containsKey).map(failures::get).findFirst();
    if (failure.isPresent()) {
      return Row.failed(
          comparison.suite(), comparison.measure(), comparison.target(), failure.get());
    }
    List<Sample> runs = samplesOf(ours);
    Sample last = runs.get(runs.size() - 1);
    return Row.of(
            comparison.suite(),
            comparison.measure(),
            metric,
            series(ours, metric, ours),
            comparison.others().stream().map(other -> series(other, metric, ours)).toList(),
            comparison.target())
        .with(last.counters());
  }

  private Series series(Trial trial, Metric metric, Trial ours) {
    String label = trial.workload().equals(ours.workload()) ? trial.label() : trial.workload();
    return Series.of(
        label,
        samplesOf(trial).stream()
            .map(sample -> sample.figures().getOrDefault(metric, Double.NaN))
            .toList());
  }

  private List<Sample> samplesOf(Trial trial) {
    return samples.getOrDefault(trial, List.of());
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
