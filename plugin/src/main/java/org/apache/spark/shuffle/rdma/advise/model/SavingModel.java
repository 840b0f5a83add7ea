package org.apache.spark.shuffle.rdma.advise.model;

import java.util.function.Function;
import org.apache.spark.shuffle.rdma.write.WritePlan;
import org.jspecify.annotations.Nullable;

/**
 * Estimates what each part of the plugin would save a stage. The constants come from the fitted
 * workloads of {@code it/bench adviser}, and docs/adviser.md lists them.
 *
 * @param transfer the share of the remote bytes that Spark's own transfer now moves and ours would
 * @param reader whether our reader, with its decoder, its combiner and its sort, would replace
 *     Spark's
 * @param hasService whether a shuffle service sends the blocks of ended owners, which we cannot
 * @param writer gives the plan for the shuffle that a stage writes, or null if nothing would change
 */
record SavingModel(
    double transfer,
    boolean reader,
    boolean hasService,
    Function<LoggedStage, @Nullable WritePlan> writer) {
  static final SavingModel NOTHING = new SavingModel(0, false, false, stage -> null);

  /** Assumed, since over loopback hardly any task waits. */
  private static final double SHARE_OF_FETCH_WAIT = 0.5;

  private static final double SHARE_OF_WRITE_TIME = 0.5;
  private static final double NANOS_PER_FILE = 80_000;
  private static final double NANOS_PER_BLOCK = 50_000;
  private static final double NANOS_PER_ROW_READ = 700;
  private static final double NANOS_PER_ROW_WRITTEN = 400;
  private static final double NANOS_PER_RECORD_WRITTEN = 200;
  private static final double NANOS_PER_RECORD_SORTED = 2300;
  private static final double NANOS_PER_COMBINER_WRITTEN = 2000;
  private static final double NANOS_PER_RECORD_COMBINED = 200;

  // Shares of a stage's time, which keep the times above from claiming too much on a faster
  // machine.
  private static final double MOST_FOR_RECORDS = 0.2;
  private static final double MOST_FOR_HELD_RECORDS = 0.6;
  private static final double MOST_OF_A_STAGE = 0.75;

  Saving of(LoggedStage stage) {
    Totals totals = stage.totals;
    double ended =
        hasService ? (double) stage.bytesOfEndedOwners / Math.max(1, totals.remoteBytes) : 0;
    double nanos =
        Math.max(0, transfer - ended) * SHARE_OF_FETCH_WAIT * totals.fetchWaitMillis * 1e6;
    double recordNanos = 0;
    if (reader) {
      nanos += NANOS_PER_BLOCK * ((1 - ended) * totals.remoteBlocks + totals.localBlocks);
      recordNanos += nanosPerRecordRead(stage.reads) * totals.recordsRead;
    }
    if (writer.apply(stage) instanceof WritePlan.Ours plan) {
      // Spark's bypass writer opens a file for each partition.
      long files =
          plan.memory() == WritePlan.Memory.BYPASS_HEAP ? totals.tasks * stage.partitions : 0;
      double fileNanos = SHARE_OF_WRITE_TIME * totals.writeNanos + NANOS_PER_FILE * files;
      nanos += Math.min(fileNanos, (double) totals.writeNanos);
      recordNanos += nanosPerRecordWritten(stage.writes) * totals.recordsWritten;
    }
    boolean holdsRecords =
        stage.reads == ShuffleKind.SORTED || stage.writes == ShuffleKind.COMBINED;
    double most = holdsRecords ? MOST_FOR_HELD_RECORDS : MOST_FOR_RECORDS;
    nanos += Math.min(recordNanos, most * totals.taskMillis * 1e6);
    boolean changes = totals.shuffles() && (transfer > 0 || reader);
    return new Saving(
        changes ? Math.min(nanos / 1e6, MOST_OF_A_STAGE * totals.taskMillis) : 0,
        totals.taskMillis,
        changes ? totals.taskMillis : 0);
  }

  private static double nanosPerRecordWritten(ShuffleKind kind) {
    return switch (kind) {
      case SQL -> NANOS_PER_ROW_WRITTEN;
      case COMBINED -> NANOS_PER_COMBINER_WRITTEN;
      case GROUPED, SORTED, RECORDS -> NANOS_PER_RECORD_WRITTEN;
    };
  }

  private static double nanosPerRecordRead(ShuffleKind kind) {
    return switch (kind) {
      case SQL -> NANOS_PER_ROW_READ;
      case SORTED -> NANOS_PER_RECORD_SORTED;
      case COMBINED, GROUPED -> NANOS_PER_RECORD_COMBINED;
      case RECORDS -> 0;
    };
  }
}
