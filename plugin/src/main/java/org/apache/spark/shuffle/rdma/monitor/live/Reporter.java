package org.apache.spark.shuffle.rdma.monitor.live;

import io.rdmashuffle.counters.CounterView;
import io.rdmashuffle.counters.StageCounters;
import io.rdmashuffle.counters.StageCounts;
import io.rdmashuffle.fetch.peer.PeerStatus;
import io.rdmashuffle.util.Log;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.shuffle.rdma.monitor.figures.ExecutorFigures;
import org.apache.spark.shuffle.rdma.runtime.BackgroundStart;
import org.apache.spark.shuffle.rdma.runtime.ExecutorRuntime;

/**
 * Makes one executor's reports. Their size is bounded, whatever the number of peers, tasks and
 * blocks. Not thread-safe.
 */
final class Reporter {
  static final int MAX_PEERS = 16;
  private static final int MAX_TEXT = 600;
  private static final Log LOG = Log.of(Reporter.class);
  private static final String NOT_STARTED =
      "The plugin has not started. The executor's log says why.";

  private final BackgroundStart start;
  private final String id;
  private final String host;

  /** By peer, oldest first. Kept so that a fallback is still explained once the peer is back. */
  private final Map<String, String> problems = new LinkedHashMap<>();

  /** Sent again with every report, until the driver has answered one. */
  private final List<StageCounts> unconfirmed = new ArrayList<>();

  private long confirmed;
  private List<PeerStatus> peers = List.of();

  Reporter(BackgroundStart start, String id, String host) {
    this.start = start;
    this.id = id;
    this.host = host;
  }

  Report next(boolean isLast) throws InterruptedException {
    boolean starting = !start.hasSettled();
    ExecutorRuntime runtime = start.ifStarted();
    if (runtime != null) {
      unconfirmed.addAll(
          runtime
              .readServices
              .counters()
              .stages()
              .take(StageCounters.MAX_WAITING - unconfirmed.size()));
      refreshPeers(runtime);
    }
    // A driver runs tasks only in local mode, which needs no transport.
    String problem =
        id.equals("driver") || starting ? "" : runtime == null ? NOT_STARTED : runtime.problem();
    ExecutorFigures figures =
        new ExecutorFigures(
            id,
            host,
            isLast,
            false,
            StringUtils.abbreviate(problem, MAX_TEXT),
            runtime == null ? null : runtime.ownerBounds(),
            runtime == null ? null : runtime.reducerBounds(),
            runtime == null ? Map.of() : CounterView.withoutZeroes(runtime.counters()),
            peers.size(),
            describe(peers));
    return new Report(figures, confirmed, List.copyOf(unconfirmed));
  }

  /** Call when the driver has the latest report. */
  void confirm() {
    confirmed += unconfirmed.size();
    unconfirmed.clear();
  }

  private void refreshPeers(ExecutorRuntime runtime) throws InterruptedException {
    try {
      peers = runtime.peers().get(Monitor.FAREWELL_MILLIS / 4, TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      LOG.debug("Reporting the peers as they were: " + e);
    }
  }

  /** Some of them, those with a problem first. */
  List<ExecutorFigures.Peer> describe(List<PeerStatus> all) {
    for (PeerStatus peer : all) {
      if (!peer.problem().isEmpty()) {
        problems.put(peer.id().toString(), StringUtils.abbreviate(peer.problem(), MAX_TEXT));
      }
      if (problems.size() > MAX_PEERS) {
        problems.remove(problems.keySet().iterator().next());
      }
    }
    return all.stream()
        .map(
            peer ->
                new ExecutorFigures.Peer(
                    peer.id().toString(),
                    peer.transport(),
                    StringUtils.join(peer.qpNums(), ", "),
                    problems.getOrDefault(peer.id().toString(), "")))
        .sorted(Comparator.comparing(peer -> peer.problem().isEmpty()))
        .limit(MAX_PEERS)
        .toList();
  }
}
