package org.apache.spark.shuffle.rdma.entry;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.File;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.rdma.runtime.BackgroundStart;
import org.apache.spark.shuffle.rdma.runtime.ExecutorRuntime;

/**
 * Publishes the outputs of another manager's writers, and withdraws them when their files have
 * gone. That manager tells of neither, so this goes by the index files. An output's map id is its
 * task's id, which no other task has, so a file that is listed is never written again. Thread-safe.
 */
final class ForeignOutputs implements AutoCloseable {
  private static final Log LOG = Log.of(ForeignOutputs.class);
  private static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final BackgroundStart start;
  private final Scheduler timer = Scheduler.onOwnThread();
  private final AtomicBoolean sweeping = new AtomicBoolean();

  /** By shuffle, one index file. A manager deletes all files of a shuffle together. */
  private final Map<Integer, File> witnesses = new ConcurrentHashMap<>();

  private final StageShuffles shuffles = new StageShuffles();

  ForeignOutputs(BackgroundStart start) {
    this.start = start;
  }

  /** Call on the task's thread, once it has succeeded. */
  void publishOutputOf(TaskContext task) {
    boolean wrote = task.taskMetrics().shuffleWriteMetrics().bytesWritten() > 0;
    ExecutorRuntime runtime = wrote ? start.await() : null;
    if (runtime == null) {
      return;
    }
    long mapId = task.taskAttemptId();
    OptionalInt found =
        shuffles.of(
            task.stageId(),
            shuffleId -> runtime.indexFileOf(shuffleId, mapId).exists(),
            () -> shufflesOnDiskWith(mapId).findAny());
    if (found.isEmpty()) {
      if (!shuffles.foundAny()) {
        LOG.warn(
            "files",
            "RDMA Shuffle stands aside for a shuffle whose manager keeps its files its own way.");
      }
      return;
    }
    int shuffleId = found.getAsInt();
    // SQL may delete a shuffle's files and write others before the next sweep.
    withdrawIfDeleted(shuffleId, runtime);
    runtime.committedByAnotherManager(
        shuffleId,
        mapId,
        task,
        () -> {
          witnesses.putIfAbsent(shuffleId, runtime.indexFileOf(shuffleId, mapId));
          sweepLater(runtime);
        });
  }

  private static IntStream shufflesOnDiskWith(long mapId) {
    Pattern index = Pattern.compile("shuffle_(\\d{1,9})_" + mapId + "_0\\.index");
    return Stream.of(SparkEnv.get().blockManager().diskBlockManager().localDirs())
        .flatMap(ForeignOutputs::filesIn)
        .flatMap(ForeignOutputs::filesIn)
        .map(file -> index.matcher(file.getName()))
        .filter(Matcher::matches)
        .mapToInt(name -> Integer.parseInt(name.group(1)));
  }

  private static Stream<File> filesIn(File directory) {
    return Stream.of(Objects.requireNonNullElse(directory.listFiles(), new File[0]));
  }

  private void sweepLater(ExecutorRuntime runtime) {
    if (!witnesses.isEmpty() && sweeping.compareAndSet(false, true)) {
      timer.schedule(() -> sweep(runtime), SWEEP_NANOS);
    }
  }

  private void sweep(ExecutorRuntime runtime) {
    try {
      witnesses.keySet().forEach(shuffleId -> withdrawIfDeleted(shuffleId, runtime));
    } finally {
      sweeping.set(false);
      sweepLater(runtime);
    }
  }

  /** An output that is published meanwhile may be withdrawn too, and is then staged. */
  private void withdrawIfDeleted(int shuffleId, ExecutorRuntime runtime) {
    File witness = witnesses.get(shuffleId);
    if (witness != null && !witness.exists() && witnesses.remove(shuffleId, witness)) {
      runtime.removed(shuffleId);
    }
  }

  @Override
  public void close() {
    timer.close();
  }
}
