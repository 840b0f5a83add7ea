package org.apache.spark.shuffle.rdma.monitor;

import static org.apache.spark.shuffle.rdma.monitor.Advice.MIB;
import static org.apache.spark.shuffle.rdma.monitor.Advice.PREFIX;
import static org.apache.spark.shuffle.rdma.monitor.Advice.mebibytes;
import static org.apache.spark.shuffle.rdma.monitor.CounterView.size;

import io.rdmashuffle.util.Counter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.apache.spark.shuffle.rdma.monitor.Advice.Draft;

/** Says what slowed the reducers down, and what to set against it. */
final class FetchAdvice {
  /** The highest values that the settings take. */
  static final long MOST_POOL_BYTES = 1000 * MIB;

  static final int MOST_PEERS = 16_384;
  static final long MOST_IDLE_SECONDS = TimeUnit.DAYS.toSeconds(30);

  /** Fewer waits, retries or connections than this are no pattern, whatever their share. */
  private static final int FEW = 10;

  private final ApplicationFigures figures;
  private final CounterView totals;
  private final List<Advice> found = new ArrayList<>();

  private FetchAdvice(ApplicationFigures figures) {
    this.figures = figures;
    this.totals = figures.view();
  }

  static List<Advice> list(ApplicationFigures figures) {
    FetchAdvice advice = new FetchAdvice(figures);
    advice.worstAt(FetchAdvice::copiedBytes).ifPresent(advice::advisePool);
    advice.worstAt(each -> each.get(Counter.BYTES_SPILLED)).ifPresent(advice::advisePartitions);
    advice.adviseLinks();
    advice.worstAt(each -> each.get(Counter.CONNECTS)).ifPresent(advice::adviseConnections);
    return advice.found;
  }

  private Optional<ExecutorFigures> worstAt(ToLongFunction<CounterView> figure) {
    return figures.executors().stream()
        .filter(executor -> executor.fetchTerms() != null)
        .max(Comparator.comparingLong(executor -> figure.applyAsLong(executor.view())));
  }

  private static FetchTerms termsOf(ExecutorFigures executor) {
    return Objects.requireNonNull(executor.fetchTerms());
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
      boolean mostlySmall = totals.get(Counter.BYTES_COPIED_TO_HEAP) > copiedBytes(totals) / 2;
      draft = new Draft(mostlySmall ? Counter.BYTES_COPIED_TO_HEAP : Counter.BYTES_OVERFLOWED);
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
    if (pool >= MOST_POOL_BYTES) {
      draft.say("It can be no larger, so use twice as many partitions.");
    } else {
      draft.say(
          "Set %s, or use more partitions. The pool's growth comes out of the default pin budget. Raise -XX:MaxDirectMemorySize by as much.",
          draft.set(PREFIX + "bufferPoolBytes", mebibytes(poolFor(termsOf(worst), pool))));
    }
    found.add(draft.done());
  }

  /** Three quarters are lent, and each task should fit two blocks for each side of a join. */
  private long poolFor(FetchTerms terms, long pool) {
    long block =
        figures.stages().stream()
            .mapToLong(stage -> meanBlockBytes(stage.view()))
            .filter(bytes -> bytes <= terms.maxInMemoryBytes())
            .max()
            .orElse(0);
    double needed = terms.taskSlots() * 4.0 * block / 0.75;
    return (long) Math.min(MOST_POOL_BYTES, Math.max(2.0 * pool, needed));
  }

  private void advisePartitions(ExecutorFigures worst) {
    if (totals.get(Counter.BYTES_SPILLED) == 0) {
      return;
    }
    long limit = Math.max(1, termsOf(worst).maxInMemoryBytes());
    Draft draft = new Draft(Counter.BYTES_SPILLED);
    draft.say(
        "%s of blocks were longer than spark.network.maxRemoteBlockSizeFetchToMem, %s, and waited"
            + " on disk.",
        totals.size(Counter.BYTES_SPILLED), size(limit));
    Optional<StageFigures> most =
        figures.stages().stream()
            .filter(stage -> stage.view().get(Counter.BYTES_SPILLED) > 0 && stage.partitions() > 0)
            .max(Comparator.comparingLong(stage -> stage.view().get(Counter.BYTES_SPILLED)));
    if (most.isEmpty()) {
      draft.say("Use twice as many partitions.");
    } else {
      StageFigures stage = most.get();
      // The mean block then takes half of the limit.
      double times = Math.max(2, Math.ceil(2.0 * meanBlockBytes(stage.view()) / limit));
      int partitions = (int) (times * stage.partitions());
      draft.say(
          "Give stage %s, which read most of them, %s partitions instead of %s%s.",
          stage.id(),
          partitions,
          stage.partitions(),
          stage.sqlExecutionId() == null
              ? ""
              : ": set " + draft.set("spark.sql.shuffle.partitions", partitions));
    }
    found.add(draft.done());
  }

  private static long lostBlocks(CounterView counters) {
    return counters.get(Counter.FALLBACKS_READ_FAILED) + counters.get(Counter.FALLBACKS_SLOW);
  }

  private void adviseLinks() {
    long retries = totals.get(Counter.RETRIES);
    // An output that is evicted or unpinned while it is read causes retries on a sound link.
    boolean routine = totals.get(Counter.EVICTIONS) + totals.get(Counter.UNPINNED_BYTES) > 0;
    Draft draft;
    if (lostBlocks(totals) > 0) {
      boolean failed = totals.get(Counter.FALLBACKS_READ_FAILED) > 0;
      draft = new Draft(failed ? Counter.FALLBACKS_READ_FAILED : Counter.FALLBACKS_SLOW);
      draft.say(
          "%s blocks took the fallback because READs failed or were slow.", lostBlocks(totals));
    } else if (retries > Math.max(FEW, carriedBlocks(totals) / 100) && !routine) {
      draft = new Draft(Counter.RETRIES);
      draft.say("%s blocks had to be fetched again.", retries);
    } else {
      return;
    }
    draft.say("That points to packet loss, a bad link or a lost executor.");
    Optional<ExecutorFigures> worst = worstAt(each -> lostBlocks(each) + each.get(Counter.RETRIES));
    draft.say(
        "Run the doctor on the cluster%s.",
        worst
            .map(each -> ", and look first at %s (executor %s)".formatted(each.host(), each.id()))
            .orElse(""));
    boolean classIsSet = worst.isPresent() && termsOf(worst.get()).trafficClass() >= 0;
    if (totals.get(Counter.BYTES_VERBS) > 0 && !classIsSet) {
      // Only the network's operator knows the value, so this is not among the settings.
      draft.say(
          "On RoCE, set %strafficClass to the class that the switches keep lossless: 106 if that is"
              + " DSCP 26 with ECN.",
          PREFIX);
    }
    found.add(draft.done());
  }

  private void adviseConnections(ExecutorFigures worst) {
    long connects = worst.view().get(Counter.CONNECTS);
    int peers = Math.max(1, figures.executorCount() - 1);
    // Connections that break are made again too, and no setting of these helps that.
    if (connects <= Math.max(FEW, 3L * peers) || lostBlocks(worst.view()) > 0) {
      return;
    }
    FetchTerms terms = termsOf(worst);
    long idleSeconds = Math.max(1, TimeUnit.MILLISECONDS.toSeconds(terms.idleMillis()));
    Draft draft = new Draft(Counter.CONNECTS);
    draft.say("Executor %s connected %s times, to at most %s peers.", worst.id(), connects, peers);
    if (terms.maxPeers() < Math.min(peers, MOST_PEERS)) {
      draft.say(
          "It may keep only %s of them connected. Set %s.",
          terms.maxPeers(), draft.set(PREFIX + "maxPeers", Math.min(peers, MOST_PEERS)));
    } else {
      long longer = Math.min(MOST_IDLE_SECONDS, Math.max(300, 4 * idleSeconds));
      draft.say(
          "A connection closes after %s without use. Set %s.",
          CounterView.duration(terms.idleMillis()),
          draft.set(PREFIX + "idleTimeout", longer + "s"));
    }
    found.add(draft.done());
  }
}
