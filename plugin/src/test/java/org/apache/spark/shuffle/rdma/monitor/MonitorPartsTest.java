package org.apache.spark.shuffle.rdma.monitor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Platform;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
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
  void aReportDoesNotGrowWithThePeersAndKeepsTheFailingOnes() throws IOException {
    byte[] few = bytesOf(withPeers(100));
    byte[] many = bytesOf(withPeers(10_000));
    assertThat(many).hasSameSizeAs(few);
    assertThat(ReportMessage.from(many).report()).isEqualTo(withPeers(10_000));
    assertThat(ReportMessage.from(many).report().peers())
        .startsWith(FAILING)
        .hasSize(ExecutorReport.MAX_PEERS);
  }

  @Test
  void aReportOfAnotherReleaseOrCutShortIsRefused() throws IOException {
    byte[] bytes = bytesOf(withPeers(2));
    assertThatIOException()
        .isThrownBy(() -> ReportMessage.from(Arrays.copyOf(bytes, bytes.length - 1)));
    bytes[0]++;
    assertThatIOException()
        .isThrownBy(() -> ReportMessage.from(bytes))
        .withMessageContaining("release");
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
        new CounterView(Map.of("bytes.verbs", verbs, "bytes.tcp", tcp, "bytes.fallback", fallback));
    assertThat(figures.rdmaShare()).isEqualTo(share);
  }

  @Test
  void theSummaryGivesAFallbacksReasonInWordsOnOneLine() {
    board.put(withPeers(100));
    CounterView totals = new CounterView(board.totals());
    Summary summary = Summary.of(totals, board.figures(), true);
    assertThat(summary.failingPeers())
        .containsExactly(new Summary.FailingPeer("0", "executor 2", "No\nroute"));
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

  private static byte[] bytesOf(ExecutorReport report) throws IOException {
    return new ReportMessage(report, 0, List.of()).toBytes();
  }

  private static PinTerms terms(String paging) {
    return new PinTerms(Platform.YARN, PinTerms.Source.OVERHEAD, 1, 2, 3, 4, 5, 6, 7, paging);
  }

  private static ExecutorReport report(String id, Map<String, Long> counters, boolean isLast) {
    return new ExecutorReport(id, "host", "", null, null, counters, 0, List.of(), isLast);
  }

  private static ExecutorReport withPeers(int count) {
    List<ExecutorFigures.Peer> peers = new ArrayList<>(Collections.nCopies(count - 1, HEALTHY));
    peers.add(FAILING);
    Map<String, Long> counters =
        Map.of(
            "bytes.direct", 3072L,
            "bytes.verbs", 3072L,
            "bytes.fallback", 1024L,
            "fallbacks.unreachable", 3L);
    return new ExecutorReport(
        "0",
        "host",
        "",
        terms("off."),
        new FetchTerms(1, 2, 3, 4, 5),
        counters,
        count,
        peers,
        false);
  }
}
