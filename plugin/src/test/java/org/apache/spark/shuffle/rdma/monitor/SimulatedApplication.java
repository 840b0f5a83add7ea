package org.apache.spark.shuffle.rdma.monitor;

import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Platform;
import io.rdmashuffle.util.StageCounters.Growth;
import io.rdmashuffle.util.StageCounters.Stage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.util.JsonProtocol;

/** A driver's figures under virtual time, with executors that report what a test tells them to. */
public final class SimulatedApplication {
  static final long INTERVAL_MILLIS = 3000;
  static final long MIB = 1 << 20;

  final LiveFigures live;

  /** The plugin's lines of the event log. */
  final List<String> log = new ArrayList<>();

  /** What the executors' next reports say. */
  PinTerms pinTerms =
      new PinTerms(
          Platform.YARN,
          PinTerms.Source.OVERHEAD,
          1,
          400 * MIB,
          2048 * MIB,
          Long.MAX_VALUE,
          417 * MIB,
          102 * MIB,
          16_384,
          "");

  FetchTerms fetchTerms = new FetchTerms(8, 200 * MIB, 1024, 300_000, -1);

  private final Map<String, Map<String, Long>> counters = new TreeMap<>();
  private final Map<String, Long> growths = new HashMap<>();
  private long now = 1_790_000_000_000L;
  private String host = "host";
  private String problem = "";

  public SimulatedApplication(int stageLimit) {
    live = new LiveFigures(() -> now, INTERVAL_MILLIS, stageLimit, true);
  }

  public ApplicationFigures figures() {
    return live.snapshot();
  }

  /** From now on, executors give this as every text of their reports. */
  public void sayEverywhere(String text) {
    host = text;
    problem = text;
  }

  /** A stage of 10 tasks. With a query's id that is not negative, it is SQL's. */
  public void submit(int stage, int attempt, String description, long query) {
    Properties job = new Properties();
    job.setProperty("spark.job.description", description);
    job.setProperty("spark.sql.execution.id", String.valueOf(query));
    live.stageSubmitted(infoOf(stage, attempt), job);
  }

  public void complete(int stage, int attempt) {
    live.stageCompleted(infoOf(stage, attempt));
  }

  /** Has an executor report that it has read this much more for a stage. */
  public void read(String executor, int stage, int attempt, Map<String, Long> amounts) {
    amounts.forEach((name, amount) -> countersOf(executor).merge(name, amount, Long::sum));
    long before = growths.merge(executor, 1L, Long::sum) - 1;
    Growth growth = new Growth(new Stage(stage, attempt), amounts);
    live.accept(new ReportMessage(reportOf(executor, false), before, List.of(growth)));
  }

  /** Has an executor report a counter that belongs to no stage. */
  public void set(String executor, Counter counter, long value) {
    countersOf(executor).put(counter.toString(), value);
    report(executor, false);
  }

  /** Lets time pass, and writes what is due. */
  public void pass(long millis) {
    now += millis;
    if (live.hasDueRecords()) {
      live.takeDueRecords().forEach(progress -> write(progress.toEvent()));
    }
  }

  void end() {
    counters.keySet().stream()
        .filter(executor -> live.executors.row(executor).hasReported())
        .forEach(executor -> report(executor, true));
    live.takeLastRecords().forEach(progress -> write(progress.toEvent()));
    write(Summary.of(figures().view(), figures().executors(), true).toEvent());
  }

  /** Through Spark's own reader, as in a History Server. */
  static ApplicationFigures replay(List<String> lines, int stageLimit) {
    ReplayedFigures replayed = new ReplayedFigures(stageLimit);
    lines.forEach(line -> replayed.onOtherEvent(JsonProtocol.sparkEventFromJson(line)));
    return replayed.snapshot();
  }

  ExecutorReport reportOf(String executor, boolean isLast) {
    List<ExecutorFigures.Peer> peers =
        problem.isEmpty()
            ? List.of()
            : List.of(new ExecutorFigures.Peer(problem, problem, problem, problem));
    return new ExecutorReport(
        executor,
        host,
        problem,
        pinTerms,
        fetchTerms,
        new TreeMap<>(countersOf(executor)),
        peers.size(),
        peers,
        isLast);
  }

  private void report(String executor, boolean isLast) {
    live.accept(
        new ReportMessage(
            reportOf(executor, isLast), growths.getOrDefault(executor, 0L), List.of()));
  }

  private Map<String, Long> countersOf(String executor) {
    return counters.computeIfAbsent(executor, unused -> new TreeMap<>());
  }

  private void write(SparkListenerEvent event) {
    log.add(JsonProtocol.sparkEventToJsonString(event));
  }

  /** From JSON, since the constructor differs between Spark's versions. */
  private static StageInfo infoOf(int stage, int attempt) {
    String json =
        """
        {"Event": "SparkListenerStageSubmitted", "Stage Info": {"Stage ID": %s, "Stage Attempt ID": %s,
        "Stage Name": "count at Job.java:7", "Number of Tasks": 10, "RDD Info": [], "Parent IDs": [0]}}
        """
            .formatted(stage, attempt);
    return ((SparkListenerStageSubmitted) JsonProtocol.sparkEventFromJson(json)).stageInfo();
  }
}
