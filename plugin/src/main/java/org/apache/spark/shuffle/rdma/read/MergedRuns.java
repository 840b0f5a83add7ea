package org.apache.spark.shuffle.rdma.read;

import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import scala.Tuple2;

/** Merges sorted runs. Among equal keys, an earlier run's records come first. */
final class MergedRuns implements Iterator<Tuple2<?, ?>> {
  private static final class Head {
    final int rank;
    final Iterator<Tuple2<?, ?>> rest;
    Tuple2<?, ?> record;

    Head(int rank, Iterator<Tuple2<?, ?>> run) {
      this.rank = rank;
      this.rest = run;
      this.record = run.next();
    }
  }

  private final PriorityQueue<Head> heads;

  MergedRuns(List<Iterator<Tuple2<?, ?>>> runs, Comparator<Object> ordering) {
    heads =
        new PriorityQueue<>(
            (left, right) -> {
              int order = ordering.compare(left.record._1(), right.record._1());
              return order != 0 ? order : Integer.compare(left.rank, right.rank);
            });
    for (Iterator<Tuple2<?, ?>> run : runs) {
      if (run.hasNext()) {
        heads.add(new Head(heads.size(), run));
      }
    }
  }

  @Override
  public boolean hasNext() {
    return !heads.isEmpty();
  }

  @Override
  public Tuple2<?, ?> next() {
    Head first = heads.remove();
    Tuple2<?, ?> record = first.record;
    if (first.rest.hasNext()) {
      first.record = first.rest.next();
      heads.add(first);
    }
    return record;
  }
}
