package org.apache.spark.shuffle.rdma.monitor.live;

import io.rdmashuffle.counters.StageAttempt;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.shuffle.rdma.monitor.figures.ExecutorFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.StageFigures;
import org.jspecify.annotations.Nullable;

/**
 * What the event log still lacks. A stage is due at its end, and an executor when it comes, starts
 * its transport, goes or has a new problem. Those that still run are written on a timer, and only a
 * record's worth at a time, so a large application's log grows no faster for them. Not thread-safe.
 */
final class Journal {
  static final int INTERVALS_BETWEEN_TURNS = 20;

  /** These bound the length of a line in the log. */
  static final int MAX_STAGES_IN_RECORD = 100;

  static final int MAX_EXECUTORS_IN_RECORD = 25;

  /** What goes into one record. */
  record Batch(List<StageFigures> stages, List<ExecutorFigures> executors) {}

  /** Both have the one that has waited longest first. */
  private final Map<StageAttempt, LiveStage> stages = new LinkedHashMap<>();

  private final Map<String, ExecutorFigures> executors = new LinkedHashMap<>();
  private final Set<String> dueExecutors = new HashSet<>();
  private final long turnMillis;
  private long nextTurnMillis;

  Journal(long intervalMillis) {
    turnMillis = INTERVALS_BETWEEN_TURNS * intervalMillis;
  }

  void changed(LiveStage stage) {
    stages.put(stage.key, stage);
  }

  void changed(@Nullable ExecutorFigures before, ExecutorFigures executor) {
    if (before == null
        || executor.ended()
        || (before.ownerBounds() == null && executor.ownerBounds() != null)
        || !before.problem().equals(executor.problem())) {
      dueExecutors.add(executor.id());
    }
    executors.put(executor.id(), executor.withOnlyFailingPeers());
  }

  boolean hasDue(long now) {
    return (now >= nextTurnMillis && !(stages.isEmpty() && executors.isEmpty()))
        || stages.values().stream().anyMatch(LiveStage::isSettled)
        || !dueExecutors.isEmpty();
  }

  /** With {@code all}, also what is not due yet. */
  List<Batch> take(long now, boolean all) {
    List<Batch> batches = new ArrayList<>();
    while (hasDue(now) || (all && !(stages.isEmpty() && executors.isEmpty()))) {
      boolean isTurn = all || now >= nextTurnMillis;
      nextTurnMillis = isTurn ? now + turnMillis : nextTurnMillis;
      batches.add(
          new Batch(
              take(stages, stage -> isTurn || stage.isSettled(), MAX_STAGES_IN_RECORD).stream()
                  .map(LiveStage::figures)
                  .toList(),
              take(
                  executors,
                  each -> dueExecutors.remove(each.id()) || isTurn,
                  MAX_EXECUTORS_IN_RECORD)));
    }
    return batches;
  }

  private static <K, V> List<V> take(Map<K, V> waiting, Predicate<V> wanted, int most) {
    List<V> taken = new ArrayList<>();
    waiting.values().removeIf(each -> taken.size() < most && wanted.test(each) && taken.add(each));
    return taken;
  }
}
