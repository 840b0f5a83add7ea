package org.apache.spark.shuffle.rdma.sort;

import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Merges sorted runs. Among equal keys, an earlier run's records come first. The runs play a
 * knock-out tournament, which takes half the comparisons of a priority queue.
 */
public final class MergedRuns implements Iterator<Tuple2<?, ?>> {
  private final List<Iterator<Tuple2<?, ?>>> runs;
  private final Comparator<Object> ordering;

  /** Each run's next record, or null after its last. */
  private final @Nullable Tuple2<?, ?>[] heads;

  /**
   * The run that has won at each node. Node n has the children 2n and 2n + 1, and 1 is the root.
   */
  private final int[] winners;

  /** There must be at least one run. */
  public MergedRuns(List<Iterator<Tuple2<?, ?>>> runs, Comparator<Object> ordering) {
    this.runs = runs;
    this.ordering = ordering;
    this.heads = new Tuple2<?, ?>[runs.size()];
    this.winners = new int[2 * heads.length];
    for (int run = 0; run < heads.length; run++) {
      winners[heads.length + run] = run;
      advance(run);
    }
    for (int node = heads.length - 1; node > 0; node--) {
      play(node);
    }
  }

  @Override
  public boolean hasNext() {
    return heads[winners[1]] != null;
  }

  /** The key of what {@link #next} will give. */
  public @Nullable Object nextKey() {
    return Objects.requireNonNull(heads[winners[1]])._1();
  }

  @Override
  public Tuple2<?, ?> next() {
    int run = winners[1];
    Tuple2<?, ?> record = heads[run];
    if (record == null) {
      throw new NoSuchElementException("All runs have ended");
    }
    advance(run);
    for (int node = (heads.length + run) / 2; node > 0; node /= 2) {
      play(node);
    }
    return record;
  }

  private void advance(int run) {
    Iterator<Tuple2<?, ?>> rest = runs.get(run);
    heads[run] = rest.hasNext() ? rest.next() : null;
  }

  private void play(int node) {
    int earlier = Math.min(winners[2 * node], winners[2 * node + 1]);
    int later = Math.max(winners[2 * node], winners[2 * node + 1]);
    Tuple2<?, ?> first = heads[earlier];
    Tuple2<?, ?> second = heads[later];
    boolean laterWins =
        first == null || (second != null && ordering.compare(first._1(), second._1()) > 0);
    winners[node] = laterWins ? later : earlier;
  }
}
