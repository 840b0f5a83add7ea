package io.rdmashuffle.doctor;

import io.rdmashuffle.doctor.Finding.Status;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** All that the doctor found. For a host alone there are no members and no pairs. */
record Diagnosis(List<Finding> findings, List<Member> members, List<Pair> pairs) {
  /** A pair is slow when it is this many times worse than the median pair. */
  private static final int SLOW_FACTOR = 4;

  /** An executor, with its host's findings and the pairs in which it was the reader. */
  record Member(String executorId, String host, List<Finding> findings, List<Pair> pairs)
      implements Serializable {}

  /**
   * One executor's READs from and WRITE to another. Figures are those of the worst working rail.
   *
   * @param problem empty unless it is slow or a rail failed
   */
  record Pair(
      String from,
      String to,
      Status status,
      double megabytesPerSecond,
      double latencyMicros,
      String problem)
      implements Serializable {
    static Pair failed(String from, String to, String problem) {
      return new Pair(from, to, Status.FAIL, 0, 0, problem);
    }
  }

  /** Collects the members' pairs, and marks the slow ones. */
  static Diagnosis ofCluster(List<Finding> findings, List<Member> members) {
    List<Pair> all = members.stream().flatMap(member -> member.pairs.stream()).toList();
    List<Pair> working = all.stream().filter(pair -> pair.status != Status.FAIL).toList();
    double bandwidth = median(working.stream().map(Pair::megabytesPerSecond));
    double latency = median(working.stream().map(Pair::latencyMicros));
    List<Pair> marked = new ArrayList<>();
    for (Pair pair : all) {
      boolean slow =
          pair.status == Status.OK
              && (pair.megabytesPerSecond * SLOW_FACTOR < bandwidth
                  || pair.latencyMicros > latency * SLOW_FACTOR);
      marked.add(
          !slow
              ? pair
              : new Pair(
                  pair.from,
                  pair.to,
                  Status.WARN,
                  pair.megabytesPerSecond,
                  pair.latencyMicros,
                  "Much slower than the median pair. Check link speed, MTU, packet loss and load."));
    }
    return new Diagnosis(findings, members, marked);
  }

  Status verdict() {
    Stream<Finding> all =
        Stream.concat(findings.stream(), members.stream().flatMap(m -> m.findings.stream()));
    return Stream.concat(all.map(Finding::status), pairs.stream().map(Pair::status))
        .max(Comparator.naturalOrder())
        .orElse(Status.FAIL);
  }

  private static double median(Stream<Double> values) {
    List<Double> sorted = values.sorted().toList();
    int size = sorted.size();
    return size == 0 ? 0 : (sorted.get((size - 1) / 2) + sorted.get(size / 2)) / 2;
  }
}
