package org.apache.spark.shuffle.rdma.monitor;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** The driver's view: the latest report of each executor. Thread-safe. */
final class Board {
  /** Executors that ended before these live on only in the totals. */
  static final int MAX_REMOVED = 100;

  /** Counters that say how things stand, and so end with their executor. */
  private static final Set<String> LEVELS =
      Set.of(
          "connections.accepted",
          "connections.outgoing",
          "directory.bytes",
          "openFiles",
          "pinned.budget",
          "pinned.bytes",
          "pool.bytes",
          "pool.usedBytes",
          "regions",
          "staging.leases");

  record Row(Report report, boolean removed) {
    boolean isLive() {
      return !removed && !report.isLast();
    }
  }

  private final Map<String, Row> rows = new HashMap<>();
  private final ArrayDeque<String> removed = new ArrayDeque<>();
  private final Map<String, Long> retired = new TreeMap<>();

  synchronized void put(Report report) {
    Row old = rows.get(report.executorId());
    rows.put(report.executorId(), new Row(report, old != null && old.removed));
    if (report.isLast()) {
      notifyAll();
    }
  }

  /** Its last report may still arrive. */
  synchronized void remove(String executorId) {
    Row old = rows.getOrDefault(executorId, new Row(Report.empty(executorId), false));
    if (old.removed) {
      return;
    }
    rows.put(executorId, new Row(old.report, true));
    removed.add(executorId);
    if (removed.size() > MAX_REMOVED) {
      Row oldest = rows.remove(removed.remove());
      if (oldest != null) {
        add(retired, oldest);
      }
    }
  }

  /** In the order of the executors' numbers. */
  synchronized List<Row> rows() {
    return rows.values().stream()
        .filter(row -> !row.report.host().isEmpty())
        .sorted(
            Comparator.comparing(
                row -> row.report.executorId(),
                Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder())))
        .toList();
  }

  /** Counts are summed over all executors and levels over the live ones. Latency is the worst. */
  synchronized Map<String, Long> totals() {
    Map<String, Long> totals = new TreeMap<>(retired);
    rows.values().forEach(row -> add(totals, row));
    return totals;
  }

  /** Whether every executor, also one that never reported, has sent its last report. */
  synchronized boolean isComplete() {
    return rows.values().stream().allMatch(row -> row.report.isLast());
  }

  /** Returns whether every live executor sent its last report in time. */
  synchronized boolean awaitLastReports(long millis) throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    while (rows.values().stream().anyMatch(Row::isLive)) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return false;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    return true;
  }

  private static void add(Map<String, Long> totals, Row row) {
    row.report
        .counters()
        .forEach(
            (name, value) -> {
              if (name.startsWith("readLatency.")) {
                totals.merge(name, row.isLive() ? value : 0, Math::max);
              } else {
                totals.merge(name, row.isLive() || !LEVELS.contains(name) ? value : 0, Long::sum);
              }
            });
  }
}
