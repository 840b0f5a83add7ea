package org.apache.spark.shuffle.rdma.advice;

import static io.rdmashuffle.util.Units.mebibytes;
import static io.rdmashuffle.util.Units.size;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterView;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.ExecutorFigures;
import org.apache.spark.shuffle.rdma.settings.ReducerBounds;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;

/** Says what slowed the reducers down, and what to set against it. */
final class ReducerAdvice {
  /** Fewer waits or retries than this are no pattern, whatever their share. */
  private static final int FEW = 10;

  private static final List<Counter> LINK_FAULTS =
      List.of(Counter.FALLBACKS_UNREACHABLE, Counter.FALLBACKS_READ_FAILED, Counter.FALLBACKS_SLOW);

  private final ApplicationFigures figures;
  private final CounterView totals;
  private final List<Advice> found = new ArrayList<>();

  private ReducerAdvice(ApplicationFigures figures) {
    this.figures = figures;
    this.totals = figures.view();
  }

  static List<Advice> list(SparkConf conf, ApplicationFigures figures) {
    ReducerAdvice advice = new ReducerAdvice(figures);
    long ended = advice.totals.get(Counter.FALLBACKS_OWNER_ENDED);
    if (ended > 0 && new SparkSettings(conf).releasesOwners()) {
      advice.found.add(
          Advice.onEndedOwners(ended + " blocks", advice.totals.get(Counter.OUTPUTS_TOLD) > 0));
    }
    advice.worstAt(ReducerAdvice::copiedBytes).ifPresent(advice::advisePool);
    advice.adviseLinks();
    return advice.found;
  }

  private Optional<ExecutorFigures> worstAt(ToLongFunction<CounterView> figure) {
    return figures.executors().stream()
        .filter(executor -> executor.reducerBounds() != null)
        .max(Comparator.comparingLong(executor -> figure.applyAsLong(executor.view())));
  }

  private static ReducerBounds boundsOf(ExecutorFigures executor) {
    return Objects.requireNonNull(executor.reducerBounds());
  }

  private static long copiedBytes(CounterView counters) {
    return counters.get(Counter.BYTES_OVERFLOWED) + counters.get(Counter.BYTES_COPIED_TO_HEAP);
  }

  private static long carriedBlocks(CounterView counters) {
    return counters.get(Counter.BLOCKS_DIRECT) + counters.get(Counter.BLOCKS_STAGED);
  }

  private static long carriedBytes(CounterView counters) {
    return counters.get(Counter.BYTES_DIRECT) + counters.get(Counter.BYTES_STAGED);
  }

  private static long meanBlockBytes(CounterView counters) {
    return carriedBytes(counters) / Math.max(1, carriedBlocks(counters));
  }

  private void advisePool(ExecutorFigures worst) {
    long waits = totals.get(Counter.POOL_WAITS);
    long pool = worst.view().get(Counter.POOL_BYTES);
    Draft draft;
    if (copiedBytes(totals) > carriedBytes(totals) / 10) {
      boolean mostlyOnHeap = totals.get(Counter.BYTES_COPIED_TO_HEAP) > copiedBytes(totals) / 2;
      draft = new Draft(mostlyOnHeap ? Counter.BYTES_COPIED_TO_HEAP : Counter.BYTES_OVERFLOWED);
      draft.say(
          "%s of blocks found no room in a buffer pool of %s, and were copied once more.",
          size(copiedBytes(totals)), size(pool));
    } else if (waits > Math.max(FEW, totals.get(Counter.READS) / 10)
        // Blocks on their way to disk wait too, and no pool would hold those.
        && totals.get(Counter.BYTES_SPILLED) == 0) {
      draft = new Draft(Counter.POOL_WAITS);
      draft.say("READs waited %s times for a buffer pool of %s.", waits, size(pool));
    } else {
      return;
    }
    if (pool >= Settings.BUFFER_POOL_BYTES.type().most()) {
      draft.say("It can be no larger, so use twice as many partitions.");
    } else {
      draft.say(
          "Set %s, or use more partitions. The pool's growth comes out of the default pin budget. Raise -XX:MaxDirectMemorySize by as much.",
          draft.set(Settings.BUFFER_POOL_BYTES.key(), mebibytes(poolFor(boundsOf(worst), pool))));
    }
    found.add(draft.done());
  }

  /** Three quarters are lent, and each task should fit two blocks for each side of a join. */
  private long poolFor(ReducerBounds bounds, long pool) {
    long block =
        figures.stages().stream()
            .mapToLong(stage -> meanBlockBytes(stage.view()))
            .filter(bytes -> bytes <= bounds.maxInMemoryBytes())
            .max()
            .orElse(0);
    double needed = bounds.taskSlots() * 4.0 * block / 0.75;
    return Math.min(Settings.BUFFER_POOL_BYTES.type().most(), Math.max(2 * pool, (long) needed));
  }

  private static long lostBlocks(CounterView counters) {
    return LINK_FAULTS.stream().mapToLong(counters::get).sum();
  }

  private void adviseLinks() {
    long retries = totals.get(Counter.RETRIES);
    // An output that is evicted, unpinned or lost with its owner causes retries on a sound link.
    boolean routine =
        totals.get(Counter.EVICTIONS) + totals.get(Counter.UNPINNED_BYTES) > 0
            || figures.executors().stream().anyMatch(ExecutorFigures::removed);
    Draft draft;
    if (lostBlocks(totals) > 0) {
      draft = new Draft(Collections.max(LINK_FAULTS, Comparator.comparingLong(totals::get)));
      draft.say(
          "%s blocks took the fallback because a live owner could not be reached, or READs failed or were slow.",
          lostBlocks(totals));
    } else if (retries > Math.max(FEW, carriedBlocks(totals) / 100) && !routine) {
      draft = new Draft(Counter.RETRIES);
      draft.say("%s blocks had to be fetched again.", retries);
    } else {
      return;
    }
    draft.say("That points to packet loss or a bad link.");
    Optional<ExecutorFigures> worst = worstAt(each -> lostBlocks(each) + each.get(Counter.RETRIES));
    draft.say(
        "Run the doctor on the cluster%s.",
        worst
            .map(each -> ", and look first at %s (executor %s)".formatted(each.host(), each.id()))
            .orElse(""));
    boolean classIsSet = worst.isPresent() && boundsOf(worst.get()).trafficClass() >= 0;
    if (totals.get(Counter.BYTES_VERBS) > 0 && !classIsSet) {
      // Only the network's operator knows the value, so this is not among the settings.
      draft.say(
          "On RoCE, set %s to the class that the switches keep lossless: 106 if that is"
              + " DSCP 26 with ECN.",
          Settings.TRAFFIC_CLASS.key());
    }
    found.add(draft.done());
  }
}
