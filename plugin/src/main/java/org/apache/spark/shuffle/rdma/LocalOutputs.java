package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.PeerId;
import io.rdmashuffle.serve.OutputCache;
import io.rdmashuffle.serve.OutputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiPredicate;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.rdma.settings.HostLimits;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.storage.BlockManager;
import scala.Option;

/** The map outputs on this host's disks, and the buffers that tasks read them into. Thread-safe. */
final class LocalOutputs {
  static final int BUFFER_BYTES = 128 << 10;

  private static final int MAX_NATIVE_BUFFERS = 64;
  private static final int MAX_OPEN_FILES = 4096;
  private static final int MAX_NEIGHBOURS = 1024;

  final StaleChecksums staleChecksums;

  private final IndexShuffleBlockResolver resolver;
  private final BlockManager blockManager;
  private final ShuffleFormat format;
  private final Duration lookupTimeout;
  private final OutputFiles own;
  private final OutputCache cache;
  private final Map<String, OutputFiles> neighbours = new ConcurrentHashMap<>();
  private final Queue<ByteBuffer> freeBuffers = new ConcurrentLinkedQueue<>();
  private final AtomicInteger nativeBuffers = new AtomicInteger();

  LocalOutputs(
      IndexShuffleBlockResolver resolver,
      BlockManager blockManager,
      ShuffleFormat format,
      HostLimits limits,
      Duration lookupTimeout) {
    this.resolver = resolver;
    this.blockManager = blockManager;
    this.format = format;
    this.lookupTimeout = lookupTimeout;
    this.staleChecksums = new StaleChecksums(format);
    this.own = filesIn(Option.empty(), staleChecksums::contains);
    this.cache =
        new OutputCache(
            (int) Math.min(MAX_OPEN_FILES, limits.openFiles() / 8),
            Runtime.getRuntime().maxMemory() / 50,
            System::nanoTime);
  }

  OutputFiles own() {
    return own;
  }

  OutputCache cache() {
    return cache;
  }

  /** Whether Spark is set to read this executor's files from the disk, as it does by default. */
  boolean isOnThisHost(PeerId peer) {
    return peer.executorId().equals(blockManager.executorId())
        || (blockManager.hostLocalDirManager().isDefined()
            && !format.reusesMapIds()
            && peer.host().equals(blockManager.blockManagerId().host()));
  }

  /** The files of an executor on this host, which is asked once where it keeps them. */
  OutputFiles of(PeerId peer) throws IOException, InterruptedException {
    String id = peer.executorId();
    OutputFiles known = id.equals(blockManager.executorId()) ? own : neighbours.get(id);
    if (known != null) {
      return known;
    }
    CompletableFuture<Map<String, String[]>> answer = new CompletableFuture<>();
    blockManager
        .blockStoreClient()
        .getHostLocalDirs(peer.host(), peer.port(), new String[] {id}, answer);
    try {
      String[] directories = answer.get(lookupTimeout.toNanos(), TimeUnit.NANOSECONDS).get(id);
      if (directories == null) {
        throw new IOException("The directories of " + peer + " are unknown");
      }
      if (neighbours.size() >= MAX_NEIGHBOURS) {
        neighbours.clear();
      }
      // Only the neighbour knows which of its outputs spilled.
      OutputFiles files =
          filesIn(Option.apply(directories), (shuffle, map) -> format.mergeRewritesBytes());
      neighbours.putIfAbsent(id, files);
      return neighbours.getOrDefault(id, files);
    } catch (ExecutionException | TimeoutException e) {
      throw new IOException("Cannot learn the directories of " + peer, e);
    }
  }

  /** Native while they last, which spares a copy, and then on the heap. */
  ByteBuffer takeBuffer() {
    ByteBuffer free = freeBuffers.poll();
    if (free != null) {
      return free.clear();
    }
    boolean mayBeNative =
        nativeBuffers.getAndUpdate(count -> Math.min(count + 1, MAX_NATIVE_BUFFERS))
            < MAX_NATIVE_BUFFERS;
    return mayBeNative
        ? ByteBuffer.allocateDirect(BUFFER_BYTES)
        : ByteBuffer.allocate(BUFFER_BYTES);
  }

  void giveBack(ByteBuffer buffer) {
    if (buffer.isDirect()) {
      freeBuffers.add(buffer);
    }
  }

  private OutputFiles filesIn(
      Option<String[]> directories, BiPredicate<Integer, Long> hasStaleChecksums) {
    boolean verifies = format.verifier() != null;
    String algorithm = format.checksumAlgorithm();
    return (shuffleId, mapId) ->
        new OutputFiles.Paths(
            resolver.getDataFile(shuffleId, mapId, directories).toPath(),
            resolver.getIndexFile(shuffleId, mapId, directories).toPath(),
            verifies && !hasStaleChecksums.test(shuffleId, mapId)
                ? resolver.getChecksumFile(shuffleId, mapId, algorithm, directories).toPath()
                : null);
  }
}
