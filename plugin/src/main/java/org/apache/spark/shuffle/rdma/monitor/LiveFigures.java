package org.apache.spark.shuffle.rdma.monitor;

import io.rdmashuffle.util.StageCounters.Growth;
import io.rdmashuffle.util.StageCounters.Stage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Properties;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import org.apache.spark.scheduler.StageInfo;
import org.jspecify.annotations.Nullable;

/**
 * The driver's figures, made from executors' reports and Spark's events. It holds a fixed amount
 * for each stage and each executor, and nothing for a pair of them. Thread-safe.
 */
final class LiveFigures {
  /** Shorter report intervals bring neither more records nor a finer chart. */
  private static final long LEAST_INTERVAL_MILLIS = 1000;

  final ExecutorReports executors = new ExecutorReports();

  private final LongSupplier clock;
  private final int stageLimit;
  private final TimelineRecorder timeline;
  private final NavigableMap<Stage, LiveStage> stages = new TreeMap<>();

  /** By executor, for all that have reported and are still listed. */
  private final Map<String, Long> growthsCounted = new HashMap<>();

  /** Null without an event log. */
  private final @Nullable Journal journal;

  private @Nullable Stage newestDropped;
  private int executorCount;

  /** The clock gives milliseconds since 1970, and never goes back. */
  LiveFigures(LongSupplier clock, long intervalMillis, int stageLimit, boolean hasEventLog) {
    long interval = Math.max(LEAST_INTERVAL_MILLIS, intervalMillis);
    this.clock = clock;
    this.stageLimit = stageLimit;
    this.timeline = new TimelineRecorder(clock.getAsLong(), interval);
    this.journal = hasEventLog ? new Journal(interval) : null;
  }

  synchronized void accept(ReportMessage message) {
    ExecutorReport report = message.report();
    String id = report.executorId();
    executorCount += growthsCounted.containsKey(id) ? 0 : 1;
    long counted = growthsCounted.getOrDefault(id, 0L);
    message.growths().stream()
        .skip(Math.max(0, counted - message.growthsBefore()))
        .forEach(this::add);
    growthsCounted.put(id, Math.max(counted, message.growthsBefore() + message.growths().size()));

    ExecutorReports.Row before = executors.row(id);
    if (!report.equals(before.report())) {
      timeline.add(
          clock.getAsLong(),
          new CounterView(before.report().counters()),
          new CounterView(report.counters()));
      executors.put(report);
      changed(executors.row(id));
    }
  }

  private void add(Growth growth) {
    // A dropped stage would come back with a part of its figures, and replace the log's.
    boolean dropped =
        newestDropped != null
            && growth.stage().compareTo(newestDropped) <= 0
            && !stages.containsKey(growth.stage());
    if (!dropped) {
      LiveStage stage = stageOf(growth.stage());
      stage.add(growth.counters());
      changed(stage);
    }
  }

  synchronized void executorRemoved(String id) {
    String retired = executors.remove(id);
    changed(executors.row(id));
    if (retired != null) {
      growthsCounted.remove(retired);
      if (journal != null) {
        journal.executors.forget(retired);
      }
    }
  }

  synchronized void stageSubmitted(StageInfo info, @Nullable Properties job) {
    LiveStage stage = stageOf(new Stage(info.stageId(), info.attemptNumber()));
    stage.submitted(info, job);
    changed(stage);
  }

  synchronized void stageCompleted(StageInfo info) {
    LiveStage stage = stageOf(new Stage(info.stageId(), info.attemptNumber()));
    stage.completed(info);
    changed(stage);
  }

  private LiveStage stageOf(Stage key) {
    if (stages.size() >= stageLimit && !stages.containsKey(key)) {
      dropOldestStage();
    }
    return stages.computeIfAbsent(key, LiveStage::new);
  }

  private void dropOldestStage() {
    Stage oldest =
        stages.values().stream()
            .filter(LiveStage::hasEnded)
            .map(stage -> stage.key)
            .findFirst()
            .orElse(stages.firstKey());
    stages.remove(oldest);
    if (newestDropped == null || oldest.compareTo(newestDropped) > 0) {
      newestDropped = oldest;
    }
    if (journal != null) {
      journal.stages.forget(oldest);
    }
  }

  private void changed(LiveStage stage) {
    if (journal != null && stage.hasRead()) {
      journal.stages.update(stage.key, stage, stage.hasEnded(), clock.getAsLong());
    }
  }

  private void changed(ExecutorReports.Row row) {
    if (journal != null && row.hasReported()) {
      journal.executors.update(row.report().executorId(), row, !row.isLive(), clock.getAsLong());
    }
  }

  synchronized ApplicationFigures snapshot() {
    List<ExecutorFigures> listed = executors.figures();
    return new ApplicationFigures(
        false,
        newestDropped == null
            ? List.of()
            : List.of(ApplicationFigures.noteOnDroppedStages(stageLimit)),
        CounterView.withoutZeroes(executors.totals()),
        executorCount,
        timeline.whole(),
        stages.values().stream().filter(LiveStage::hasRead).map(LiveStage::figures).toList(),
        listed,
        Summary.failingPeersOf(listed));
  }

  synchronized boolean hasDueRecords() {
    return journal != null && journal.hasDue(clock.getAsLong());
  }

  /** The caller must write them, in this order. */
  synchronized List<Progress> takeDueRecords() {
    return journal == null ? List.of() : recordsOf(journal.takeDue(clock.getAsLong()));
  }

  /** All that the log lacks, due or not. */
  synchronized List<Progress> takeLastRecords() {
    return journal == null ? List.of() : recordsOf(journal.takeAll());
  }

  private List<Progress> recordsOf(List<Journal.Batch> batches) {
    Map<String, Long> totals = CounterView.withoutZeroes(executors.totals());
    List<Progress> records = new ArrayList<>();
    for (Journal.Batch batch : batches) {
      records.add(
          new Progress(
              Progress.VERSION,
              clock.getAsLong(),
              totals,
              executorCount,
              timeline.takeChanges(),
              batch.stages(),
              batch.executors()));
    }
    return records;
  }
}
