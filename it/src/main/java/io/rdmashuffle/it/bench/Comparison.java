package io.rdmashuffle.it.bench;

import java.util.ArrayList;
import java.util.List;

/**
 * A row before it is measured: our trial against the best of some others.
 *
 * @param cpuTarget for the tasks' CPU, which stands beside the time of every whole job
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
    int pairs) {
  static final int USUAL_PAIRS = 5;

  Comparison(
      String suite, String measure, Metric metric, Trial ours, List<Trial> others, Target target) {
    this(suite, measure, metric, ours, others, target, Target.NONE, USUAL_PAIRS);
  }

  Comparison withCpuTarget(Target newTarget) {
    return new Comparison(suite, measure, metric, ours, others, target, newTarget, pairs);
  }

  Comparison withPairs(int count) {
    return new Comparison(suite, measure, metric, ours, others, target, cpuTarget, count);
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
    return trials;
  }
}
