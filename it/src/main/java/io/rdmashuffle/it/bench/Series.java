package io.rdmashuffle.it.bench;

import java.util.List;

/** Repeated readings of one figure, in the order in which they were taken. */
record Series(String label, double median, double min, double max, List<Double> values) {
  static Series of(String label, List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    int count = sorted.size();
    double median = (sorted.get((count - 1) / 2) + sorted.get(count / 2)) / 2;
    return new Series(label, median, sorted.get(0), sorted.get(count - 1), List.copyOf(values));
  }

  /** The reading of that round, or the last one of a side that ran less often. */
  double partnerOf(int round) {
    return values.get(Math.min(round, values.size() - 1));
  }
}
