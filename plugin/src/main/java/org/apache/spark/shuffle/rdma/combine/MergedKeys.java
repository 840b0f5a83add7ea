package org.apache.spark.shuffle.rdma.combine;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiPredicate;
import org.apache.spark.shuffle.rdma.sort.MergedRuns;
import scala.Function2;
import scala.Tuple2;

/**
 * Merges runs that are sorted by {@link HashOrder}, and joins the combiners of equal keys, the
 * earlier run's on the left. It holds all keys that have one hash code at once.
 */
final class MergedKeys implements Iterator<Tuple2<?, ?>> {
  private static final Comparator<Object> ORDER =
      (left, right) -> Integer.compare(HashOrder.of(left), HashOrder.of(right));

  private final MergedRuns records;
  private final BiPredicate<Object, Object> isSameKey;
  private final Function2<Object, Object, Object> merge;
  private final List<Tuple2<?, ?>> colliding = new ArrayList<>();
  private int next;

  private MergedKeys(
      MergedRuns records,
      BiPredicate<Object, Object> isSameKey,
      Function2<Object, Object, Object> merge) {
    this.records = records;
    this.isSameKey = isSameKey;
    this.merge = merge;
  }

  /** {@code isSameKey} is the rule of the table that the runs came from. */
  static Iterator<Tuple2<?, ?>> of(
      List<Iterator<Tuple2<?, ?>>> runs,
      BiPredicate<Object, Object> isSameKey,
      Function2<Object, Object, Object> merge) {
    return runs.size() == 1
        ? runs.get(0)
        : new MergedKeys(new MergedRuns(runs, ORDER), isSameKey, merge);
  }

  @Override
  public boolean hasNext() {
    return !colliding.isEmpty() || records.hasNext();
  }

  @Override
  public Tuple2<?, ?> next() {
    if (colliding.isEmpty()) {
      colliding.add(records.next());
      int order = HashOrder.of(colliding.get(0)._1());
      while (records.hasNext() && HashOrder.of(records.nextKey()) == order) {
        join(records.next());
      }
    }
    Tuple2<?, ?> record = colliding.get(next++);
    if (next == colliding.size()) {
      colliding.clear();
      next = 0;
    }
    return record;
  }

  private void join(Tuple2<?, ?> record) {
    for (int i = 0; i < colliding.size(); i++) {
      Tuple2<?, ?> held = colliding.get(i);
      if (isSameKey.test(held._1(), record._1())) {
        colliding.set(i, new Tuple2<>(held._1(), merge.apply(held._2(), record._2())));
        return;
      }
    }
    colliding.add(record);
  }
}
