package org.apache.spark.shuffle.rdma.monitor.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterView;
import io.rdmashuffle.counters.StageAttempt;
import io.rdmashuffle.counters.StageCounts;
import io.rdmashuffle.fetch.peer.PeerStatus;
import io.rdmashuffle.host.Deployment;
import io.rdmashuffle.host.OwnerBounds;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.shuffle.rdma.monitor.Summary;
import org.apache.spark.shuffle.rdma.monitor.figures.ExecutorFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.FailingPeer;
import org.apache.spark.shuffle.rdma.settings.ReducerBounds;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MonitorPartsTest {
  private static final ExecutorFigures.Peer HEALTHY =
      new ExecutorFigures.Peer("executor 1", "verbs", "17, 18", "");
  private static final ExecutorFigures.Peer FAILING =
      new ExecutorFigures.Peer("executor 2", "", "", "No\nroute");

  private final ExecutorReports board = new ExecutorReports();

  @Test
  void aReportDoesNotGrowWithThePeersAndKeepsTheFailingOnes() {
    List<PeerStatus> peers = new ArrayList<>();
    for (int id = 0; id < 10_000; id++) {
      peers.add(
          new PeerStatus(
              new PeerId("" + id, "host", 1),
              "verbs",
              List.of(17, 18),
              id == 7000 ? "x".repeat(9000) : ""));
    }

    List<ExecutorFigures.Peer> listed = new Reporter(null, "0", "host").describe(peers);

    assertThat(listed).hasSize(Reporter.MAX_PEERS);
    assertThat(listed.get(0).name()).isEqualTo("executor 7000 on host");
    assertThat(listed.get(0).problem()).hasSizeBetween(100, 600);
    assertThat(listed.get(1).qpNums()).isEqualTo("17, 18");
  }

  @Test
  void aReportOfAnotherReleaseOrCutShortIsRefused() throws IOException {
    byte[] bytes = withPeers().toBytes();

    assertThat(Report.from(bytes)).isEqualTo(withPeers());
    for (byte[] other : List.of(Arrays.copyOf(bytes, bytes.length - 1), new byte[] {3, 0, 1})) {
      assertThatIOException().isThrownBy(() -> Report.from(other)).withMessageContaining("release");
    }
  }

  @Test
  void anExecutorThatHasEndedHoldsNothing() {
    board.put(withPeers());
    board.remove("0");

    assertThat(board.get("0").counters())
        .containsKeys("bytes.direct", "output.peakBytes")
        .doesNotContainKeys("pinned.bytes", "connections.outgoing");
    assertThat(board.get("0").peers()).containsExactly(FAILING);
    assertThat(board.get("0").removed()).isTrue();
  }

  @Test
  void onlyAnEndedOwnerIsNoReasonToWarn() {
    CounterView ended = new CounterView(Map.of("fallbacks.ownerEnded", 5L));
    CounterView both =
        new CounterView(Map.of("fallbacks.ownerEnded", 5L, "fallbacks.unreachable", 1L));

    assertThat(Summary.of(ended, List.of(), true).deservesWarning()).isFalse();
    assertThat(Summary.of(both, List.of(), true).deservesWarning()).isTrue();
  }

  @Test
  void theSummarySaysWhySparksWriterRanAndWhatPassedUnseen() {
    CounterView totals =
        new CounterView(
            Map.of(
                "bytes.direct",
                1024L,
                "bytes.remote",
                4096L,
                "outputs.ownWriter",
                6L,
                "outputs.sparkWriter",
                4L,
                "sparkWriter.combines",
                4L));

    assertThat(Summary.of(totals, List.of(), true).line(totals))
        .contains(": 25.0% of the remote bytes went direct", "not seen by the plugin 3.0 KiB")
        .contains(
            "Spark's writer wrote 4 of 10 map outputs: combines 4 (The shuffle combines on the map side, and either");
  }

  @Test
  void countsOutliveTheirExecutorsAndLevelsDoNot() {
    Map<String, Long> counters =
        Map.of("bytes.direct", 10L, "pinned.bytes", 7L, "readLatency.p99Micros", 5L);
    for (int id = 0; id < 1000; id++) {
      board.put(report("" + id, counters, false));
      board.put(report("" + id, counters, false));
      if (id >= 2) {
        board.remove("" + id);
      }
    }
    assertThat(board.totals())
        .isEqualTo(
            Map.of("bytes.direct", 10_000L, "pinned.bytes", 14L, "readLatency.p99Micros", 5L));
    assertThat(board.figures()).hasSize(2 + ExecutorReports.MAX_REMOVED);
  }

  @Test
  void waitsOnlyForTheLastReportsOfLiveExecutors() throws InterruptedException {
    board.remove("0");
    board.put(report("0", Map.of(), false));
    board.put(report("1", Map.of(), false));
    assertThat(board.awaitLastReports(1)).isFalse();
    board.put(report("1", Map.of(), true));
    assertThat(board.awaitLastReports(1)).isTrue();
    assertThat(board.isComplete()).isFalse();
  }

  @Test
  void anExecutorThatNeverReportedLeavesTheSummaryIncomplete() {
    board.put(report("0", Map.of(), true));
    assertThat(board.isComplete()).isTrue();
    board.remove("1");
    assertThat(board.isComplete()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0, 0, -",
    "5, 0, 0, 100.0%",
    "999999, 0, 1, 99.9%",
    "1, 2, 1, 25.0%",
    "0, 9, 0, 0.0%"
  })
  void onlyVerbsCountsAsRdma(long verbs, long tcp, long fallback, String share) {
    CounterView figures =
        new CounterView(
            Map.of(
                "bytes.direct",
                verbs + tcp,
                "bytes.verbs",
                verbs,
                "bytes.tcp",
                tcp,
                "bytes.fallback",
                fallback));
    assertThat(figures.shareOfRemote(Counter.BYTES_VERBS)).isEqualTo(share);
  }

  @Test
  void theSummaryGivesAFallbacksReasonInWordsOnOneLine() {
    board.put(withPeers());
    CounterView totals = new CounterView(board.totals());
    Summary summary = Summary.of(totals, board.figures(), true);
    assertThat(summary.failingPeers())
        .containsExactly(new FailingPeer("0", "executor 2", "No\nroute"));
    assertThat(summary.line(totals))
        .contains("75.0% of 4.0 KiB remote went by RDMA", "fallback 1.0 KiB")
        .endsWith(
            "unreachable 3 (The peer's endpoint record cannot be had, or no connection can be"
                + " made). For example, executor 2: No route");
  }

  @Test
  void theSummaryLeadsWithTheShareThatWentDirect() {
    CounterView totals =
        new CounterView(
            Map.of(
                "bytes.direct", 1024L,
                "bytes.paged", 512L,
                "bytes.staged", 3072L,
                "bytes.verbs", 4096L));
    assertThat(Summary.of(totals, List.of(), true).line(totals))
        .startsWith("RDMA Shuffle summary: 25.0% of the remote bytes went direct; 100.0% of 4.0")
        .contains("direct 1.0 KiB (512 B of it paged), staged 3.0 KiB");
  }

  @Test
  void aPartThatFailsHarmsNothingElse() {
    long bugs = Log.bugs();
    Monitor.attempt(
        "test part",
        () -> {
          throw new NoSuchMethodError("a method of another Spark");
        });
    assertThat(Log.bugs()).isEqualTo(bugs);
  }

  private static Report report(String id, Map<String, Long> counters, boolean isLast) {
    return new Report(
        new ExecutorFigures(id, "host", isLast, false, "", null, null, counters, 0, List.of()),
        0,
        List.of());
  }

  private static Report withPeers() {
    Map<String, Long> counters =
        Map.of(
            "bytes.direct",
            3072L,
            "bytes.verbs",
            3072L,
            "bytes.fallback",
            1024L,
            "fallbacks.unreachable",
            3L,
            "pinned.bytes",
            9L,
            "output.peakBytes",
            9L,
            "connections.outgoing",
            1L);
    OwnerBounds owner =
        new OwnerBounds(Deployment.YARN, OwnerBounds.Source.OVERHEAD, 1, 2, 3, 4, 5, 6, 7, "off.");
    ExecutorFigures figures =
        new ExecutorFigures(
            "0",
            "host",
            false,
            false,
            "",
            owner,
            new ReducerBounds(1, 2, 3, 4, 5),
            counters,
            2,
            List.of(FAILING, HEALTHY));
    return new Report(figures, 1, List.of(new StageCounts(new StageAttempt(1, 2), counters)));
  }
}
