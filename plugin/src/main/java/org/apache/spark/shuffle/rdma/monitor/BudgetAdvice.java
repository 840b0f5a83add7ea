package org.apache.spark.shuffle.rdma.monitor;

import static org.apache.spark.shuffle.rdma.monitor.Advice.MIB;
import static org.apache.spark.shuffle.rdma.monitor.Advice.PREFIX;
import static org.apache.spark.shuffle.rdma.monitor.Advice.mebibytes;
import static org.apache.spark.shuffle.rdma.monitor.CounterView.size;

import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Platform;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.spark.shuffle.rdma.monitor.Advice.Draft;

/**
 * Says why bytes were staged, and which settings would have let them go direct. It needs only
 * counters and terms, so it serves a finished application as well as a running one.
 */
final class BudgetAdvice {
  /** The highest values that the settings take. */
  static final int MOST_REGIONS = 32_768;

  static final long MOST_DIRECTORY_BYTES = 64L << 30;

  private static final long LEAST_DIRECTORY_BYTES = 16 * MIB;

  /** One executor, as the owner of map outputs. */
  record Owner(CounterView counters, PinTerms terms) {
    long peakBytes() {
      return counters.get(Counter.OUTPUT_BYTES_PEAK);
    }

    long budgetBytes() {
      return counters.get(Counter.PINNED_BUDGET);
    }
  }

  private final CounterView totals;
  private final List<Owner> owners;
  private final Owner largest;
  private final PinTerms terms;
  private final List<Advice> found = new ArrayList<>();

  private BudgetAdvice(CounterView totals, List<Owner> owners) {
    this.totals = totals;
    this.owners = owners;
    // The owner that staged outputs and had the most of them sets the size for all.
    this.largest =
        owners.stream()
            .max(
                Comparator.comparing((Owner owner) -> stagedOutputs(owner.counters))
                    .thenComparingLong(Owner::peakBytes))
            .orElseThrow();
    this.terms = largest.terms;
  }

  static List<Owner> ownersAmong(List<ExecutorFigures> executors) {
    return executors.stream()
        .filter(executor -> executor.pinTerms() != null)
        .map(executor -> new Owner(executor.view(), Objects.requireNonNull(executor.pinTerms())))
        .toList();
  }

  /** The driver's warning. Empty unless more than half of the remote bytes were staged. */
  static Optional<String> of(CounterView totals, List<Owner> owners) {
    return owners.isEmpty() || !mostWereStaged(totals)
        ? Optional.empty()
        : Optional.of(
            list(totals, owners).stream().map(Advice::text).collect(Collectors.joining(" ")));
  }

  static List<Advice> list(CounterView totals, List<Owner> owners) {
    return owners.isEmpty() ? List.of() : new BudgetAdvice(totals, owners).find();
  }

  private static boolean mostWereStaged(CounterView totals) {
    return totals.get(Counter.BYTES_STAGED) > totals.remoteBytes() / 2;
  }

  private static boolean stagedOutputs(CounterView owner) {
    return owner.get(Counter.STAGING_SERVED_BYTES) > 0;
  }

  private List<Advice> find() {
    ifCounted(Counter.UNPINNED_BYTES, this::adviseHostMemory);
    ifCounted(Counter.OUTPUTS_OVER_REGIONS, this::adviseRegions);
    ifCounted(Counter.OUTPUTS_OVER_DIRECTORY, this::adviseDirectory);
    ifCounted(
        Counter.OUTPUTS_REFUSED,
        draft ->
            draft.say(
                "Registering %s outputs failed, and the executors' logs say why.",
                totals.get(Counter.OUTPUTS_REFUSED)));
    if (totals.get(Counter.BYTES_STAGED) > totals.remoteBytes() / 10) {
      Draft draft = new Draft(Counter.BYTES_STAGED);
      draft.say(
          "%s shuffle bytes were staged (%s of %s remote), so their owners had to copy them.",
          mostWereStaged(totals) ? "Most" : "Many",
          totals.size(Counter.BYTES_STAGED),
          size(totals.remoteBytes()));
      if (hostRefused() || largest.peakBytes() > largest.budgetBytes()) {
        adviseBudget(draft);
      } else if (found.isEmpty()) {
        draft.say(
            "No bound explains it. Outputs that migrate to another executor are always staged.");
      }
      found.add(0, draft.done());
    }
    return found;
  }

  private void ifCounted(Counter counter, Consumer<Draft> advise) {
    if (totals.get(counter) > 0) {
      Draft draft = new Draft(counter);
      advise.accept(draft);
      found.add(draft.done());
    }
  }

  private Owner worstAt(Counter counter) {
    return owners.stream()
        .max(Comparator.comparingLong(owner -> owner.counters.get(counter)))
        .orElseThrow();
  }

  private boolean hostRefused() {
    long overBounds =
        totals.get(Counter.OUTPUTS_OVER_REGIONS) + totals.get(Counter.OUTPUTS_OVER_DIRECTORY);
    long explained = overBounds + totals.get(Counter.OUTPUTS_REFUSED);
    return terms.source() == PinTerms.Source.HOST
        && (totals.get(Counter.UNPINNED_BYTES) > 0
            || totals.get(Counter.OUTPUTS_UNREGISTERED) > explained
            || (totals.get(Counter.EVICTIONS) > 0 && overBounds == 0));
  }

  private void adviseHostMemory(Draft draft) {
    Owner worst = worstAt(Counter.UNPINNED_BYTES);
    // It may have unpinned many shuffles in turn, but never held more than its peak at once.
    long lacking = Math.min(worst.counters.get(Counter.UNPINNED_BYTES), worst.peakBytes());
    draft.say(
        "Hosts ran short of memory, so executors unpinned %s. Lower spark.executor.memory by %s, or"
            + " run fewer executors on a host.",
        totals.size(Counter.UNPINNED_BYTES), mebibytes(Math.max(MIB, lacking)));
  }

  private void adviseRegions(Draft draft) {
    Owner worst = worstAt(Counter.OUTPUTS_OVER_REGIONS);
    int regions = worst.terms.regions();
    draft.say(
        "%s outputs found none of an executor's %s regions free.",
        totals.get(Counter.OUTPUTS_OVER_REGIONS), regions);
    if (regions >= MOST_REGIONS) {
      draft.say("It can have no more, so use fewer map tasks.");
      return;
    }
    // The directory keeps a sixteenth of them.
    long needed = (regions + worst.counters.get(Counter.OUTPUTS_OVER_REGIONS)) * 5 / 4 + 2;
    draft.say(
        "Set %s if the device allows twice as many, or use fewer map tasks.",
        draft.set(PREFIX + "maxRegions", Math.min(MOST_REGIONS, needed)));
  }

  private void adviseDirectory(Draft draft) {
    Owner worst = worstAt(Counter.OUTPUTS_OVER_DIRECTORY);
    long bytes = worst.terms.directoryBytes();
    draft.say(
        "%s outputs found no room in an executor's directory of %s.",
        totals.get(Counter.OUTPUTS_OVER_DIRECTORY), size(bytes));
    if (bytes >= MOST_DIRECTORY_BYTES) {
      draft.say("It can be no larger, so use fewer partitions.");
      return;
    }
    long all =
        worst.counters.get(Counter.OUTPUTS_REGISTERED)
            + worst.counters.get(Counter.OUTPUTS_UNREGISTERED);
    long listed = all - worst.counters.get(Counter.OUTPUTS_OVER_DIRECTORY);
    // Tiles double in width, so up to half of a directory is unused.
    double needed = 2.0 * bytes * (listed > 0 ? Math.max(1, (double) all / listed) : 1);
    long value = (long) Math.min(MOST_DIRECTORY_BYTES, Math.max(LEAST_DIRECTORY_BYTES, needed));
    draft.say(
        "Set %s, or use fewer partitions. Raise -XX:MaxDirectMemorySize by as much.",
        draft.set(PREFIX + "directoryBytes", mebibytes(value)));
  }

  private void adviseBudget(Draft draft) {
    draft.say(
        "A pin budget of %s for each executor would have been enough, and it is %s.",
        size(largest.peakBytes()), size(largest.budgetBytes()));
    if (terms.devices() == 0) {
      draft.say("Unset %smaxPinnedBytes, since tcp pins nothing.", PREFIX);
      return;
    }
    long needed = PinTerms.budgetFor(largest.peakBytes());
    long memlock = terms.memlockFor(needed);
    boolean memlockIsLow = terms.memlockBytes() < memlock;
    if (memlockIsLow) {
      draft.say(
          "Raise the executors' memlock limit from %s to unlimited, or to at least %s.",
          size(terms.memlockBytes()), size(memlock));
    }
    if (!memlockIsLow || needed > terms.askedBytes()) {
      adviseSettings(draft, needed);
    }
    if (!terms.paging().isEmpty()) {
      draft.say("On-demand paging is %s", terms.paging());
    } else if (terms.platform() != Platform.YARN) {
      draft.say("Or set %sonDemandPaging=true, if the doctor recommends it.", PREFIX);
    }
  }

  private void adviseSettings(Draft draft, long needed) {
    if (terms.platform() == Platform.BARE && totals.get(Counter.UNPINNED_BYTES) > 0) {
      draft.say("Leave more of the hosts' memory free.");
      return;
    }
    String budget = draft.set(PREFIX + "maxPinnedBytes", mebibytes(needed));
    switch (terms.platform()) {
      case BARE -> {
        if (terms.source() == PinTerms.Source.HOST) {
          draft.say(
              "By default a host's executors share a quarter of its memory, while it is free. If"
                  + " the hosts can spare more, set %s, which is never unpinned.",
              budget);
        } else {
          draft.say("If the hosts can spare it, set %s.", budget);
        }
      }
      case CONTAINER ->
          draft.say(
              "Set %s, and raise the memory limit of the container or cgroup by %s for each"
                  + " executor.",
              budget, size(terms.extraFor(needed)));
      case YARN, KUBERNETES ->
          draft.say(
              "Set %s and %s.",
              budget,
              draft.set("spark.executor.memoryOverhead", mebibytes(terms.overheadFor(needed))));
    }
  }
}
