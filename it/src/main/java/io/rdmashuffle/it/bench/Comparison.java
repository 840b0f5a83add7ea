package io.rdmashuffle.it.bench;

import java.util.ArrayList;
import java.util.List;

/** A row before it is measured: our trial against the best of some others. */
record Comparison(
    String suite, String measure, Metric metric, Trial ours, List<Trial> others, Target target) {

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
