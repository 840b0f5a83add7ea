package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.Block;
import io.rdmashuffle.fetch.BlockPath;
import io.rdmashuffle.fetch.Delivery;
import io.rdmashuffle.fetch.Fetch;
import io.rdmashuffle.fetch.PeerId;
import io.rdmashuffle.fetch.Result;
import io.rdmashuffle.fetch.Unavailable;
import io.rdmashuffle.transport.spi.Log;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/**
 * A task's blocks as decoded streams, from three sources that run at once: the fetch, this host's
 * disks, and Spark's own transfer for what those two hand back. One thread reads, and the end of
 * the task frees everything from any thread.
 */
final class BlockStreams {
  private static final Log LOG = Log.of(BlockStreams.class);

  private final ExecutorShuffle shuffle;
  private final TaskBlocks blocks;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final LocalBlocks local;
  private final @Nullable Fetch fetch;
  private final List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> handedBack =
      new ArrayList<>();
  private final TaskEnd taskEnd = new TaskEnd(this);
  private final BitSet countedMaps = new BitSet();
  private boolean handedBackWhole = true;
  private @Nullable Iterator<Tuple2<BlockId, InputStream>> stock;
  private long unreportedWaitNanos;

  private volatile boolean taskEnded;
  private volatile @Nullable Delivery delivery;
  private volatile @Nullable DecodedStream decoded;
  private int nextBlock;
  private long nextOffset;

  BlockStreams(
      ExecutorShuffle shuffle,
      TaskBlocks blocks,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.shuffle = shuffle;
    this.blocks = blocks;
    this.context = context;
    this.metrics = metrics;
    this.local = new LocalBlocks(shuffle, blocks.shuffleId, blocks.local);
    Network network = shuffle.network;
    if (network != null) {
      network.server.noteRead(blocks.shuffleId, context.stageId());
    }
    this.fetch =
        network == null || blocks.remote.isEmpty()
            ? null
            : network.fetcher.start(blocks.shuffleId, blocks.remote);
    context.addTaskCompletionListener(taskEnd);
    blocks.inFallbackStorage.forEach(this::leaveToSpark);
    if (network == null) {
      try {
        for (var owner : blocks.remote.entrySet()) {
          fallBack(owner.getKey(), owner.getValue(), shuffle.whyNoNetwork);
        }
      } catch (FetchFailedException e) {
        Platform.throwException(e);
      }
    }
    startStock();
  }

  /** The next stream, or null. The one before it must have been read to its end. */
  @Nullable InputStream next() {
    try {
      return nextStream();
    } catch (IOException | InterruptedException | FetchFailedException e) {
      // Spark tells these apart by their class, and Scala declares none.
      Platform.throwException(e);
      throw new AssertionError(e);
    }
  }

  private @Nullable InputStream nextStream()
      throws IOException, InterruptedException, FetchFailedException {
    closeDecoded();
    while (true) {
      Delivery open = delivery;
      if (open != null && nextBlock < open.blocks().size()) {
        return decode(open);
      }
      closeDelivery();
      context.killTaskIfInterrupted();
      // What has arrived goes first, since it holds the pool.
      Result result = fetch != null && fetch.hasNext() ? fetch.poll() : null;
      if (result == null) {
        startStock();
        if (local.hasNext()) {
          result = local.next();
        } else if (stock != null && stock.hasNext()) {
          return stock.next()._2();
        } else if (fetch != null && fetch.hasNext()) {
          result = await(fetch);
        } else {
          taskEnd.streams = null;
          return null;
        }
      }
      take(result);
    }
  }

  private Result await(Fetch running) throws IOException, InterruptedException {
    long start = System.nanoTime();
    try {
      return running.take();
    } finally {
      // Spark counts whole milliseconds, and most waits here are shorter than one.
      unreportedWaitNanos += System.nanoTime() - start;
      long millis = TimeUnit.NANOSECONDS.toMillis(unreportedWaitNanos);
      metrics.incFetchWaitTime(millis);
      unreportedWaitNanos -= TimeUnit.MILLISECONDS.toNanos(millis);
    }
  }

  private void take(Result result) throws FetchFailedException {
    if (result instanceof Delivery arrived) {
      delivery = arrived;
      nextBlock = 0;
      nextOffset = 0;
      report(arrived);
      if (taskEnded) {
        arrived.close();
      }
    } else if (result instanceof Result.Damaged damaged) {
      throw blocks.failure(result.peer(), result.blocks().get(0), damaged.message(), null);
    } else if (blocks.local.containsKey(result.peer())) {
      leaveToSpark(result.peer(), result.blocks());
    } else {
      Unavailable why = ((Result.HandedBack) result).why();
      fallBack(result.peer(), result.blocks(), why);
      LOG.warn(
          why.why().name(), "Spark's own transfer takes over some blocks. " + why.getMessage());
    }
  }

  private void fallBack(PeerId peer, List<Block> some, Unavailable why)
      throws FetchFailedException {
    if (!shuffle.fallbackEnabled) {
      String message = why.getMessage() + " (spark.shuffle.rdma.fallback.enabled is false.)";
      throw blocks.failure(peer, some.get(0), message, why);
    }
    shuffle.stats.addFallback(why.why(), some.size());
    leaveToSpark(peer, some);
  }

  private void leaveToSpark(PeerId peer, List<Block> some) {
    handedBack.add(blocks.forSpark(peer, some));
    handedBackWhole &= blocks.isWhole(peer, some);
  }

  /** One at a time, so that the task keeps to Spark's bound on bytes in flight. */
  private void startStock() {
    if (!handedBack.isEmpty() && (stock == null || !stock.hasNext())) {
      // A batch spans every partition between its ends, even one that we have delivered.
      boolean inBatches = blocks.inBatches && handedBackWhole;
      stock = shuffle.stockFetches.start(List.copyOf(handedBack), inBatches, context, metrics);
      handedBack.clear();
      handedBackWhole = true;
    }
  }

  private void report(Delivery arrived) {
    int count = arrived.blocks().size();
    if (blocks.inBatches) {
      int before = countedMaps.cardinality();
      arrived.blocks().forEach(block -> countedMaps.set(block.mapIndex()));
      count = countedMaps.cardinality() - before;
    }
    if (arrived.path() == BlockPath.LOCAL) {
      metrics.incLocalBlocksFetched(count);
      metrics.incLocalBytesRead(arrived.bytes());
    } else {
      metrics.incRemoteBlocksFetched(count);
      metrics.incRemoteBytesRead(arrived.bytes());
      metrics.incRemoteBytesReadToDisk(arrived.isSpilled() ? arrived.bytes() : 0);
      metrics.incRemoteReqsDuration(TimeUnit.NANOSECONDS.toMillis(arrived.transferNanos()));
    }
  }

  private InputStream decode(Delivery open) throws IOException {
    Block first = open.blocks().get(nextBlock);
    long length = blocks.joinable ? open.bytes() : first.length();
    Delivery.Stream raw = open.open(nextOffset, length);
    nextBlock = blocks.joinable ? open.blocks().size() : nextBlock + 1;
    nextOffset += length;
    DecodedStream stream =
        new DecodedStream(
            () -> shuffle.env.serializerManager().wrapStream(blocks.idOf(first), raw),
            cause -> undecodable(open, open.blockAt(Math.max(0, raw.position() - 1)), cause));
    decoded = stream;
    return stream;
  }

  /** Never an EOFException, which a serializer would take for the end of the records. */
  private Exception undecodable(Delivery from, Block block, IOException cause) {
    String message =
        "Cannot decode shuffle %s, %s, from %s: %s"
            .formatted(blocks.shuffleId, block, from.peer(), cause);
    if (!shuffle.detectsCorruption || taskEnded || context.isInterrupted()) {
      return new IOException(message, cause);
    }
    String diagnosis = Diagnosis.of(shuffle, blocks.shuffleId, from, block);
    return blocks.failure(from.peer(), block, message + ". " + diagnosis, cause);
  }

  /** Lets go of finished streams, since a task that coalesces may read thousands. */
  private static final class TaskEnd implements TaskCompletionListener {
    volatile @Nullable BlockStreams streams;

    TaskEnd(BlockStreams streams) {
      this.streams = streams;
    }

    @Override
    public void onTaskCompletion(TaskContext ended) {
      BlockStreams unfinished = streams;
      if (unfinished != null) {
        unfinished.abandon();
      }
    }
  }

  private void abandon() {
    taskEnded = true;
    if (fetch != null) {
      fetch.close();
    }
    Delivery open = delivery;
    if (open != null) {
      open.close();
    }
    closeDecoded();
  }

  private void closeDecoded() {
    DecodedStream stream = decoded;
    if (stream != null) {
      stream.close();
    }
  }

  private void closeDelivery() {
    Delivery open = delivery;
    if (open != null) {
      open.close();
      delivery = null;
    }
  }
}
