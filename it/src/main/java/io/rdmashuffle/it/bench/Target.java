package io.rdmashuffle.it.bench;

import java.math.BigDecimal;

/** The bound that a row's result is held to. */
record Target(Kind kind, double bound) {
  static final Target NONE = new Target(Kind.NONE, 0);

  enum Kind {
    /** The result is how many times faster we are. */
    AT_LEAST,
    /** The result is our cost over the other side's, or our cost itself if there is no other. */
    AT_MOST,
    NONE
  }

  static Target atLeast(double bound) {
    return new Target(Kind.AT_LEAST, bound);
  }

  static Target atMost(double bound) {
    return new Target(Kind.AT_MOST, bound);
  }

  double ratio(Metric metric, double ours, double theirs) {
    if (ours == theirs) {
      return 1;
    }
    return kind == Kind.AT_MOST || metric == Metric.THROUGHPUT ? ours / theirs : theirs / ours;
  }

  Row.Verdict judge(double result) {
    if (kind == Kind.NONE) {
      return Row.Verdict.NO_TARGET;
    }
    boolean met = kind == Kind.AT_LEAST ? result >= bound : result <= bound;
    return met ? Row.Verdict.MET : Row.Verdict.MISSED;
  }

  @Override
  public String toString() {
    String number = BigDecimal.valueOf(bound).stripTrailingZeros().toPlainString();
    return switch (kind) {
      case AT_LEAST -> ">= " + number;
      case AT_MOST -> "<= " + number;
      case NONE -> "-";
    };
  }
}
