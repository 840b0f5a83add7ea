package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.CounterSink;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.local.LocalReader;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.rdma.cipher.IoEncryption;
import org.apache.spark.shuffle.rdma.decode.SharedKryo;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.jspecify.annotations.Nullable;

/**
 * What an executor's readers share. Thread-safe.
 *
 * @param encryption gives null if there is none, or if only Spark's streams know it
 * @param isOnThisHost whether an executor's files are read from this host's disks
 * @param hasFallback whether Spark's own transfer may move remote blocks
 */
public record ReadServices(
    SparkEnv env,
    ShuffleFormat format,
    Supplier<@Nullable IoEncryption> encryption,
    SharedKryo kryo,
    Counters counters,
    Predicate<PeerId> isOnThisHost,
    LocalReader local,
    Remote remote,
    SparkTransfer sparkTransfer,
    boolean hasFallback,
    boolean ownDecoderEnabled,
    boolean ownCombinerEnabled,
    boolean ownSortEnabled) {

  /** Counts for both the executor and the task's stage. */
  public CounterSink countersOf(TaskContext task) {
    return counters.and(counters.stages().of(task.stageId(), task.stageAttemptNumber()));
  }

  /** The executor's transport. */
  @FunctionalInterface
  public interface Remote {
    /**
     * Called for each reader, also one with no remote blocks, which gets null.
     *
     * @throws UnavailableException if no transport runs here
     */
    @Nullable BlockSource start(TaskContext task, int shuffleId, Map<PeerId, List<BlockRef>> blocks)
        throws UnavailableException;
  }
}
