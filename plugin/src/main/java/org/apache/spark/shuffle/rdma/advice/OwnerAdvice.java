package org.apache.spark.shuffle.rdma.advice;

import static io.rdmashuffle.util.Units.mebibytes;
import static io.rdmashuffle.util.Units.size;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterView;
import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.OwnerBounds;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ExecutorFigures;

/**
 * Says why bytes were staged, and has {@link Sizing} say what would have let them go direct. It
 * needs only the executors' figures, so it serves a finished application as well as a running one.
 */
public final class OwnerAdvice {
  private final CounterView totals;
  private final List<ExecutorFigures> owners;
  private final ExecutorFigures largest;
  private final OwnerBounds bounds;
  private final Sizing sizing;
  private final List<Advice> found = new ArrayList<>();

  private OwnerAdvice(SparkConf conf, CounterView totals, List<ExecutorFigures> owners) {
    this.totals = totals;
    this.owners = owners;
    // The owner that staged outputs and had the most of them sets the size for all.
    this.largest =
        Collections.max(
            owners,
            Comparator.comparing(
                    (ExecutorFigures each) -> each.view().get(Counter.STAGING_SERVED_BYTES) > 0)
                .thenComparingLong(each -> each.view().get(Counter.OUTPUT_BYTES_PEAK)));
    this.bounds = Objects.requireNonNull(largest.ownerBounds());
    this.sizing = new Sizing(conf, bounds, totals.get(Counter.OUTPUTS_TOLD) > 0);
  }

  /** The driver's warning. Empty unless more than half of the remote bytes were staged. */
  public static Optional<String> warning(
      SparkConf conf, CounterView totals, List<ExecutorFigures> executors) {
    List<Advice> all = mostWereStaged(totals) ? list(conf, totals, executors) : List.of();
    return all.stream().map(Advice::text).reduce((some, more) -> some + " " + more);
  }

  static List<Advice> list(SparkConf conf, CounterView totals, List<ExecutorFigures> executors) {
    List<ExecutorFigures> owners =
        executors.stream().filter(each -> each.ownerBounds() != null).toList();
    return owners.isEmpty() ? List.of() : new OwnerAdvice(conf, totals, owners).find();
  }

  private static boolean mostWereStaged(CounterView totals) {
    return totals.get(Counter.BYTES_STAGED) > totals.remoteBytes() / 2;
  }

  private List<Advice> find() {
    ifCounted(Counter.UNPINNED_BYTES, this::adviseHostMemory);
    ifCounted(Counter.OUTPUTS_OVER_REGIONS, this::adviseRegions);
    ifCounted(Counter.OUTPUTS_OVER_DIRECTORY, this::adviseDirectory);
    ifCounted(
        Counter.OUTPUTS_REFUSED,
        (draft, worst) ->
            draft.say(
                "Registering %s outputs failed, and the executors' logs say why.",
                totals.get(Counter.OUTPUTS_REFUSED)));
    if (totals.get(Counter.BYTES_STAGED) > totals.remoteBytes() / 10) {
      found.add(0, adviseStaging());
    }
    return found;
  }

  /** {@code advise} also gets the counters of the executor that has the most of this one. */
  private void ifCounted(Counter counter, BiConsumer<Draft, CounterView> advise) {
    if (totals.get(counter) > 0) {
      Draft draft = new Draft(counter);
      advise.accept(
          draft,
          Collections.max(owners, Comparator.comparingLong(each -> each.view().get(counter)))
              .view());
      found.add(draft.done());
    }
  }

  private Advice adviseStaging() {
    Draft draft = new Draft(Counter.BYTES_STAGED);
    draft.say(
        "%s shuffle bytes were staged (%s of %s remote), so their owners had to copy them.",
        mostWereStaged(totals) ? "Most" : "Many",
        totals.size(Counter.BYTES_STAGED),
        size(totals.remoteBytes()));
    if (totals.get(Counter.OUTPUTS_TOLD) > 0) {
      draft.say(
          "No host service pinned them. It may be missing on some hosts, have a full budget or have refused the executors, and it pins nothing of an executor with a memory limit.");
    }
    long peak = largest.view().get(Counter.OUTPUT_BYTES_PEAK);
    long budget = largest.view().get(Counter.PINNED_BUDGET);
    if (bounds.deployment() == Deployment.BARE && totals.get(Counter.UNPINNED_BYTES) > 0) {
      draft.say(
          "A pin budget of %s for each executor would have been enough. Leave more of the hosts' memory free.",
          size(peak));
    } else if (peak > budget || hostRefused() || sizing.directoryNeedsMemory()) {
      // One value serves all, so it must also hold what another had no trouble with.
      sizing.adviseBudget(
          draft, highest(each -> each.view().get(Counter.OUTPUT_BYTES_PEAK)), budget);
    } else if (found.isEmpty()) {
      draft.say(
          "No bound explains it. Outputs that migrate to another executor are always staged.");
    }
    return draft.done();
  }

  private long highest(ToLongFunction<ExecutorFigures> figure) {
    return owners.stream().mapToLong(figure).max().orElseThrow();
  }

  private boolean hostRefused() {
    long overBounds =
        totals.get(Counter.OUTPUTS_OVER_REGIONS) + totals.get(Counter.OUTPUTS_OVER_DIRECTORY);
    long explained = overBounds + totals.get(Counter.OUTPUTS_REFUSED);
    return bounds.source() == OwnerBounds.Source.HOST
        && (totals.get(Counter.OUTPUTS_UNREGISTERED) > explained
            || (totals.get(Counter.EVICTIONS) > 0 && overBounds == 0));
  }

  private void adviseHostMemory(Draft draft, CounterView worst) {
    // It may have unpinned many shuffles in turn, but never held more than its peak at once.
    long lacking =
        Math.min(worst.get(Counter.UNPINNED_BYTES), worst.get(Counter.OUTPUT_BYTES_PEAK));
    draft.say(
        "Hosts ran short of memory, so executors unpinned %s. Lower spark.executor.memory by %s, or"
            + " run fewer executors on a host.",
        totals.size(Counter.UNPINNED_BYTES), mebibytes(Math.max(1, lacking)));
  }

  private void adviseRegions(Draft draft, CounterView worst) {
    draft.say(
        "%s outputs found none of an executor's %s regions free.",
        totals.get(Counter.OUTPUTS_OVER_REGIONS), bounds.regions());
    sizing.adviseRegions(draft, bounds.regions() + worst.get(Counter.OUTPUTS_OVER_REGIONS));
  }

  private void adviseDirectory(Draft draft, CounterView worst) {
    draft.say(
        "%s outputs found no room in an executor's directory of %s.",
        totals.get(Counter.OUTPUTS_OVER_DIRECTORY), size(bounds.directoryBytes()));
    long all = worst.get(Counter.OUTPUTS_REGISTERED) + worst.get(Counter.OUTPUTS_UNREGISTERED);
    long listed = all - worst.get(Counter.OUTPUTS_OVER_DIRECTORY);
    double times = listed > 0 ? (double) all / listed : 1;
    sizing.adviseDirectory(
        draft,
        (long)
            (times * highest(each -> Objects.requireNonNull(each.ownerBounds()).directoryBytes())));
  }
}
