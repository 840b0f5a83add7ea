package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.block.BatchVerifier;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.peer.PeerStatus;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.OwnerBounds;
import io.rdmashuffle.local.LocalBuffers;
import io.rdmashuffle.local.LocalReader;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.util.Scheduler;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.rdma.cipher.IoEncryption;
import org.apache.spark.shuffle.rdma.compat.ExecutorOverhead;
import org.apache.spark.shuffle.rdma.decode.SharedKryo;
import org.apache.spark.shuffle.rdma.read.ReadServices;
import org.apache.spark.shuffle.rdma.read.SparkTransfer;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.ReducerBounds;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.shuffle.rdma.write.StaleChecksums;
import org.apache.spark.shuffle.rdma.write.WriteServices;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.jspecify.annotations.Nullable;

/** Makes and connects the parts that one executor's tasks share, and ends them. Thread-safe. */
public final class ExecutorRuntime implements AutoCloseable {
  private final Counters counters = new Counters();
  private final Scheduler timer = Scheduler.onOwnThread();
  private final SharedKryo kryo = new SharedKryo();
  private final StaleChecksums staleChecksums;
  private final HostOutputFiles files;
  private final OutputCache cache;
  private final @Nullable ExecutorTransport transport;
  private final UnavailableException whyNoTransport;
  public final ReadServices readServices;
  public final WriteServices writeServices;
  public final boolean hasSparksFiles;

  ExecutorRuntime(
      SparkConf conf, SparkEnv env, IndexShuffleBlockResolver resolver, boolean isDriver) {
    SparkSettings spark = new SparkSettings(conf);
    HostLimits limits = HostLimits.ofThisProcess();
    ShuffleFormat format = new ShuffleFormat(conf);
    hasSparksFiles = TransportConditions.whyFilesAreUnsupported(spark, format) == null;
    staleChecksums = new StaleChecksums(format);
    files =
        new HostOutputFiles(
            resolver,
            env.blockManager(),
            format,
            staleChecksums,
            Settings.CONNECT_TIMEOUT.in(conf));
    cache = ComponentOptions.outputCache(limits, timer);

    SparkTransfer sparkTransfer = new SparkTransfer(env, spark);
    EndpointRecordExchange records =
        new EndpointRecordExchange(resolver, sparkTransfer.client(), format.reusesMapIds());
    TransportOutcome outcome =
        isDriver
            ? TransportOutcome.inLocalMode()
            : TransportOutcome.ofStarting(
                new ExecutorTransport.Parts(
                    ExecutorOverhead.inForce(conf, env),
                    env.blockManager(),
                    env.rpcEnv(),
                    records,
                    format,
                    limits,
                    files.own,
                    cache,
                    counters,
                    timer));
    transport = outcome.transport();
    whyNoTransport = outcome.whyNone();

    LocalReader local =
        new LocalReader(
            files::of, cache, new LocalBuffers(), new BatchVerifier(format.verifier(), counters));
    Supplier<@Nullable IoEncryption> encryption = IoEncryption.onFirstUse(env, format);
    readServices =
        new ReadServices(
            env,
            format,
            encryption,
            kryo,
            counters,
            files::isOnThisHost,
            local,
            this::startFetch,
            sparkTransfer,
            Settings.FALLBACK.in(conf),
            Settings.DECODER.in(conf),
            Settings.COMBINER.in(conf),
            Settings.SORT.in(conf));
    writeServices =
        new WriteServices(
            env, resolver, spark, format, spark.taskHeapBytes(), encryption, kryo, counters);
  }

  private @Nullable BlockSource startFetch(
      TaskContext task, int shuffleId, Map<PeerId, List<BlockRef>> blocks)
      throws UnavailableException {
    if (blocks.isEmpty()) {
      runningTransport().server.noteRead(shuffleId, task.stageId());
      return null;
    }
    return fetch(task, shuffleId, blocks);
  }

  /**
   * Starts to fetch some remote blocks.
   *
   * @param task null on a native engine's own threads, whose fetches have one share of the pool
   * @throws UnavailableException if no transport runs here
   */
  public BlockSource fetch(
      @Nullable TaskContext task, int shuffleId, Map<PeerId, List<BlockRef>> blocks)
      throws UnavailableException {
    ExecutorTransport running = runningTransport();
    if (task != null) {
      running.server.noteRead(shuffleId, task.stageId());
    }
    return running.fetcher.start(task == null ? -1 : task.taskAttemptId(), shuffleId, blocks);
  }

  private ExecutorTransport runningTransport() throws UnavailableException {
    if (transport == null) {
      throw whyNoTransport;
    }
    return transport;
  }

  public File indexFileOf(int shuffleId, long mapId) {
    return files.own.of(shuffleId, mapId).index().toFile();
  }

  /** Push-merged shuffles have blocks of other kinds, which only Spark's reader knows. */
  public boolean canRead(ShuffleDependency<?, ?, ?> dependency) {
    return hasSparksFiles && !dependency.isShuffleMergeFinalizedMarked();
  }

  /**
   * Call when a map task has committed its output, before it reports success.
   *
   * @param index null if one of Spark's writers ran, so that it must be read from the files
   */
  public void committed(
      ShuffleHandle handle, long mapId, TaskContext task, @Nullable OutputIndex index) {
    if (index == null && handle instanceof SerializedShuffleHandle) {
      staleChecksums.noteCommit(handle.shuffleId(), mapId, task);
    }
    publish(handle.shuffleId(), mapId, task, index, () -> {});
  }

  /**
   * The same, where it is not known which writer ran.
   *
   * @param afterwards runs once the output may be listed, perhaps later and on another thread
   */
  public void committedByAnotherManager(
      int shuffleId, long mapId, TaskContext task, Runnable afterwards) {
    staleChecksums.noteCommit(shuffleId, mapId, task);
    publish(shuffleId, mapId, task, null, afterwards);
  }

  private void publish(
      int shuffleId,
      long mapId,
      TaskContext task,
      @Nullable OutputIndex index,
      Runnable afterwards) {
    if (transport == null) {
      cache.forget(files.own, shuffleId, mapId);
      afterwards.run();
    } else {
      transport.publish(
          shuffleId,
          mapId,
          task.stageId(),
          index,
          !staleChecksums.contains(shuffleId, mapId),
          afterwards);
    }
  }

  /** Call after a shuffle's files were deleted. */
  public void removed(int shuffleId) {
    staleChecksums.forget(shuffleId);
    kryo.forget(shuffleId);
    if (transport == null) {
      cache.forget(shuffleId);
    } else {
      transport.remove(shuffleId);
    }
  }

  public Map<String, Long> counters() {
    counters.set(Counter.OPEN_FILES, cache.descriptors().size());
    return counters.snapshot(transport != null);
  }

  /** Why no transport runs here, or empty. */
  public String problem() {
    return transport == null ? String.valueOf(whyNoTransport.getMessage()) : "";
  }

  public @Nullable OwnerBounds ownerBounds() {
    return transport == null ? null : transport.ownerBounds();
  }

  public @Nullable ReducerBounds reducerBounds() {
    return transport == null ? null : transport.reducerBounds;
  }

  public CompletableFuture<List<PeerStatus>> peers() {
    return transport == null
        ? CompletableFuture.completedFuture(List.of())
        : transport.fetcher.peers();
  }

  @Override
  public void close() {
    if (transport != null) {
      transport.close();
    }
    cache.close();
    timer.close();
  }
}
