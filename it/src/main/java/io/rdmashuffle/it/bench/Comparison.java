package io.rdmashuffle.it.bench;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row before it is measured: our trial against the best of some others.
 *
 * @param cpuTarget for the executors' whole CPU, which stands beside the time of every whole job
 * @param floor our job with no shuffle, if that is shown too
 * @param pairs how many timed rounds it takes
 */
record Comparison(
    String suite,
    String measure,
    Metric metric,
    Trial ours,
    List<Trial> others,
    Target target,
    Target cpuTarget,
    Conditions conditions,
    @Nullable Trial floor,
    int pairs) {
  static final int USUAL_PAIRS = 5;

  Comparison(
      String suite, String measure, Metric metric, Trial ours, List<Trial> others, Target target) {
    this(
        suite,
        measure,
        metric,
        ours,
        others,
        target,
        Target.NONE,
        Conditions.PLAIN,
        null,
        USUAL_PAIRS);
  }

  Comparison withCpuTarget(Target newTarget) {
    return new Comparison(
        suite, measure, metric, ours, others, target, newTarget, conditions, floor, pairs);
  }

  Comparison withPairs(int count) {
    return new Comparison(
        suite, measure, metric, ours, others, target, cpuTarget, conditions, floor, count);
  }

  Comparison under(Conditions shared) {
    return new Comparison(
        suite, measure, metric, ours, others, target, cpuTarget, shared, floor, pairs);
  }

  Comparison withFloor() {
    Trial bare = Trial.run(ours.variant().stock(), ours.workload()).with(Trial.Action.FLOOR);
    return new Comparison(
        suite, measure, metric, ours, others, target, cpuTarget, conditions, bare, pairs);
  }

  /** With no floor, and without stock Spark's defaults where it is also run tuned. */
  Comparison brief() {
    List<Trial> first = others.subList(0, Math.min(1, others.size()));
    return new Comparison(
        suite, measure, metric, ours, first, target, cpuTarget, conditions, null, pairs);
  }

  /** All that has to run, which includes stock Spark's answer where a target is at stake. */
  List<Trial> trials() {
    List<Trial> trials = new ArrayList<>(others);
    trials.add(ours);
    if (target.kind() != Target.Kind.NONE
        && others.stream().noneMatch(t -> t.variant().isStock())) {
      for (Trial trial : List.copyOf(trials)) {
        trials.add(
            Trial.run(trial.variant().stock(), trial.workload())
                .withoutBypass()
                .with(Trial.Action.RUN_ONCE));
      }
    }
    if (floor != null) {
      trials.add(floor);
    }
    return trials;
  }
}
