package io.rdmashuffle.it.bench;

/**
 * One thing that one variant does, again and again. Rows that name equal trials share the samples.
 *
 * @param noBypass whether {@code spark.shuffle.sort.bypassMergeThreshold} is 0 for it
 */
record Trial(Variant variant, Action action, String workload, boolean noBypass) {
  enum Action {
    RUN,
    /** Done once and not timed: for an answer to check against, or a memory reading. */
    RUN_ONCE,
    /** The job with no shuffle. Its answer is another, and is not checked. */
    FLOOR,
    /** One executor reads and the others only serve. */
    SERVE,
    /** Reads one shuffle again and again, which live executors have written. */
    READ_LIVE,
    /** The same, but its writers have been replaced. It must be an application's first trial. */
    READ_ENDED
  }

  static Trial run(Variant variant, String workload) {
    return new Trial(variant, Action.RUN, workload, false);
  }

  Trial withoutBypass() {
    return new Trial(variant, action, workload, true);
  }

  Trial with(Action other) {
    return new Trial(variant, other, workload, noBypass);
  }

  /** Trials of one family take turns. */
  String family() {
    return workload.split(":", -1)[0];
  }

  String label() {
    return action == Action.FLOOR
        ? "floor"
        : variant
            + (noBypass ? ", no bypass" : "")
            + (action == Action.READ_LIVE ? ", live owners" : "");
  }
}
