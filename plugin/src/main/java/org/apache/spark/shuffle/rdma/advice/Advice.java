package org.apache.spark.shuffle.rdma.advice;

import io.rdmashuffle.counters.Counter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;

/**
 * One row of "What to change" in docs/tuning.md, for an application to which it applies.
 *
 * @param counter the name of the one that shows it
 * @param settings those that the text tells the reader to set, by their full keys
 */
public record Advice(String counter, String text, Map<String, String> settings) {
  /** All that apply to an application with these settings. */
  public static List<Advice> on(SparkConf conf, ApplicationFigures figures) {
    List<Advice> all = new ArrayList<>(OwnerAdvice.list(conf, figures.view(), figures.executors()));
    all.addAll(ReducerAdvice.list(conf, figures));
    return all;
  }

  /** For blocks that only Spark's shuffle service still has. {@code which} names them. */
  public static Advice onEndedOwners(String which, boolean hadService) {
    Draft draft = new Draft(Counter.FALLBACKS_OWNER_ENDED);
    draft.say(
        "%s came from executors that had ended, so only Spark's shuffle service could send them. That is normal under dynamic allocation.",
        which);
    draft.say(
        hadService
            ? "Check that the host service runs on every host. One that starts anew serves nothing of executors that ended before."
            : "To keep them on RDMA, run the host service on every host: spark-submit rdma-shuffle.jar serve.");
    draft.say(
        "Or keep their executors: set %s and %s, or raise spark.dynamicAllocation.executorIdleTimeout.",
        draft.set("spark.dynamicAllocation.shuffleTracking.enabled", true),
        draft.set("spark.shuffle.service.enabled", false));
    return draft.done();
  }
}
