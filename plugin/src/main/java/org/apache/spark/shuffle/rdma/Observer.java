package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.PeerStatus;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.shuffle.rdma.monitor.Observed;

/** Shows the executor's side to monitoring, and never waits for it to start. Thread-safe. */
record Observer(Launcher launcher) implements Observed {
  @Override
  public Map<String, Long> counters() {
    ExecutorShuffle shuffle = launcher.ifStarted();
    return shuffle == null ? Map.of() : shuffle.counters();
  }

  @Override
  public String problem() {
    ExecutorShuffle shuffle = launcher.ifStarted();
    if (shuffle == null) {
      return "The plugin has not started. If this stays, the executor's log says why.";
    }
    return shuffle.network == null ? String.valueOf(shuffle.whyNoNetwork.getMessage()) : "";
  }

  @Override
  public CompletableFuture<List<PeerStatus>> peers() {
    ExecutorShuffle shuffle = launcher.ifStarted();
    return shuffle == null || shuffle.network == null
        ? CompletableFuture.completedFuture(List.of())
        : shuffle.network.fetcher.peers();
  }
}
