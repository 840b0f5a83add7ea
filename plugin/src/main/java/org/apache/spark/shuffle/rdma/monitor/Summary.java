package org.apache.spark.shuffle.rdma.monitor;

import io.rdmashuffle.util.Counter;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The fields of {@link RdmaShuffleSummary}.
 *
 * @param bytes by path and by transport
 * @param fallbacks blocks by cause
 * @param failingPeers at most {@value #MAX_FAILING_PEERS}
 * @param complete false if an executor's last report did not arrive, so that counts may be low
 */
public record Summary(
    Map<String, Long> bytes,
    Map<String, Long> fallbacks,
    List<FailingPeer> failingPeers,
    boolean complete) {
  static final String INCOMPLETE = "An executor's last report is missing, so counts may be low.";

  private static final int MAX_FAILING_PEERS = 50;

  /**
   * A peer whose blocks an executor left to the fallback, or that executor if it had no transport.
   */
  public record FailingPeer(String seenBy, String peer, String reason) {}

  static Summary of(CounterView totals, List<ExecutorFigures> executors, boolean complete) {
    Map<String, Long> bytes = new TreeMap<>();
    for (String name : List.of("direct", "staged", "fallback", "local", "verbs", "tcp")) {
      bytes.put(name, totals.get("bytes." + name));
    }
    return new Summary(bytes, totals.fallbacks(), failingPeersOf(executors), complete);
  }

  static List<FailingPeer> failingPeersOf(List<ExecutorFigures> executors) {
    return executors.stream()
        .<FailingPeer>mapMulti(
            (executor, found) -> {
              String id = executor.id();
              if (!executor.problem().isEmpty()) {
                String self = "executor " + id + " on " + executor.host();
                found.accept(new FailingPeer(id, self, executor.problem()));
              }
              executor.peers().stream()
                  .filter(peer -> !peer.problem().isEmpty())
                  .forEach(p -> found.accept(new FailingPeer(id, p.name(), p.problem())));
            })
        .limit(MAX_FAILING_PEERS)
        .toList();
  }

  RdmaShuffleSummary toEvent() {
    return FiguresJson.fill(new RdmaShuffleSummary(), this);
  }

  /** Its figures, by the names of their counters. */
  Map<String, Long> counters() {
    Map<String, Long> counters = new TreeMap<>();
    bytes.forEach((way, amount) -> counters.put("bytes." + way, amount));
    fallbacks.forEach((cause, blocks) -> counters.put("fallbacks." + cause, blocks));
    return counters;
  }

  /** The same for the driver's log. */
  String line(CounterView totals) {
    String caveat = example() + (complete ? "" : " " + INCOMPLETE);
    if (totals.remoteBytes() == 0 && totals.fallbacks().isEmpty()) {
      return "RDMA Shuffle summary: no remote shuffle bytes; local %s.%s"
          .formatted(totals.size(Counter.BYTES_LOCAL), caveat);
    }
    long paged = totals.get(Counter.BYTES_PAGED);
    return ("RDMA Shuffle summary: %s of the remote bytes went direct; %s of %s remote went by RDMA;"
            + " direct %s%s, staged %s, fallback %s, local %s; over tcp %s; fallback blocks by"
            + " cause: %s.%s")
        .formatted(
            totals.directShare(),
            totals.rdmaShare(),
            CounterView.size(totals.remoteBytes()),
            totals.size(Counter.BYTES_DIRECT),
            paged == 0 ? "" : " (" + CounterView.size(paged) + " of it paged)",
            totals.size(Counter.BYTES_STAGED),
            totals.size(Counter.BYTES_FALLBACK),
            totals.size(Counter.BYTES_LOCAL),
            totals.size(Counter.BYTES_TCP),
            fallbacks.isEmpty() ? "none" : String.join(", ", totals.fallbacksInWords()),
            caveat);
  }

  /** What one executor said, kept to one line. */
  private String example() {
    if (fallbacks.isEmpty() || failingPeers.isEmpty()) {
      return "";
    }
    FailingPeer first = failingPeers.get(0);
    return " For example, %s: %s"
        .formatted(first.peer, first.reason)
        .replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]+", " ");
  }
}
