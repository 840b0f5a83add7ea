package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.Extent;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/** The fallback path: blocks that Spark's own transfer moves. */
final class SparkBlockSource implements BlockSource {
  private record Name(long mapId, int partition) {}

  /** A block, and where it stands in a list that was given to Spark. */
  private record Request(PeerId peer, List<BlockRef> blocks, int index) {}

  /** What Spark's iterator says of its blocks. The task's metrics hear of them as of any others. */
  private static final class Reported extends TempShuffleReadMetrics {
    /** Spark's streams do not tell their lengths, but its metrics do, in this order. */
    final ArrayDeque<Long> lengths = new ArrayDeque<>(0);

    private final ShuffleReadMetricsReporter task;

    Reported(ShuffleReadMetricsReporter task) {
      this.task = task;
    }

    @Override
    public void incFetchWaitTime(long millis) {
      task.incFetchWaitTime(millis);
    }

    @Override
    public void incRemoteBytesRead(long bytes) {
      lengths.add(bytes);
    }

    @Override
    public void incLocalBytesRead(long bytes) {
      lengths.add(bytes);
    }
  }

  private final ReadServices services;
  private final TrackedBlocks tracked;
  private final TaskContext task;
  private final Reported reported;
  private final List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> unstarted =
      new ArrayList<>(0);
  private final Map<Name, Request> requests = new HashMap<>(2);
  private final Set<BlockRef> fetchedAgain = new HashSet<>();

  private boolean unstartedAreWhole = true;
  private long requestMillis;
  private @Nullable Iterator<Tuple2<BlockId, InputStream>> running;

  SparkBlockSource(
      ReadServices services,
      TrackedBlocks tracked,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    this.reported = new Reported(metrics);
    this.services = services;
    this.tracked = tracked;
    this.task = task;
  }

  void add(PeerId peer, List<BlockRef> blocks) {
    unstarted.add(tracked.forSpark(peer, blocks));
    unstartedAreWhole &= tracked.isWhole(peer, blocks);
    for (int i = 0; i < blocks.size(); i++) {
      requests.put(
          new Name(blocks.get(i).mapId(), blocks.get(i).partition()), new Request(peer, blocks, i));
    }
  }

  /** One iterator runs at a time, so that the task keeps to Spark's bound on bytes in flight. */
  void start() {
    if (!unstarted.isEmpty() && (running == null || !running.hasNext())) {
      // A batch spans every partition between its ends, even one that another source has delivered.
      boolean inBatches = tracked.mayMoveInBatches && unstartedAreWhole;
      running = services.sparkTransfer().start(List.copyOf(unstarted), inBatches, task, reported);
      unstarted.clear();
      unstartedAreWhole = true;
    }
  }

  @Override
  public boolean hasNext() {
    return !unstarted.isEmpty() || (running != null && running.hasNext());
  }

  @Override
  public BlockResult take() {
    start();
    ArrayDeque<Long> lengths = reported.lengths;
    int reportedBefore = lengths.size();
    long onDiskBefore = reported.remoteBytesReadToDisk();
    Tuple2<BlockId, InputStream> next = Objects.requireNonNull(running).next();
    // Spark reports this executor's own blocks as it starts, and the others as it yields them.
    long length = lengths.size() > reportedBefore ? lengths.removeLast() : lengths.removeFirst();
    Request request = Objects.requireNonNull(requests.remove(firstIn(next._1())));
    List<BlockRef> blocks = blocksOf(next._1(), request);
    List<Extent> extents = new ArrayList<>(Collections.nCopies(blocks.size(), Extent.MISSING));
    extents.set(0, new Extent(0, 0, length, false, 0));
    BlockPath path =
        tracked.remote.containsKey(request.peer) ? BlockPath.FALLBACK : BlockPath.LOCAL;
    BatchBytes bytes = new StreamedBytes(next._2(), length, services.format().newChecksum());
    long millis = reported.remoteReqsDuration() - requestMillis;
    requestMillis += millis;
    Arrival arrival =
        new Arrival(
            path,
            null,
            false,
            reported.remoteBytesReadToDisk() > onDiskBefore,
            TimeUnit.MILLISECONDS.toNanos(millis));
    return new BlockBatch(request.peer, blocks, extents, bytes, arrival);
  }

  private static Name firstIn(BlockId id) {
    return id instanceof ShuffleBlockBatchId batch
        ? new Name(batch.mapId(), batch.startReduceId())
        : new Name(((ShuffleBlockId) id).mapId(), ((ShuffleBlockId) id).reduceId());
  }

  private static List<BlockRef> blocksOf(BlockId id, Request first) {
    int end = first.index + 1;
    while (id instanceof ShuffleBlockBatchId batch
        && end < first.blocks.size()
        && first.blocks.get(end).mapId() == batch.mapId()
        && first.blocks.get(end).partition() < batch.endReduceId()) {
      end++;
    }
    return first.blocks.subList(first.index, end);
  }

  /** As Spark does: once, and not from a local file, which would only give the same bytes. */
  @Override
  public boolean deliverAgain(BlockBatch batch, int firstBlock) {
    boolean again =
        batch.arrival.path() == BlockPath.FALLBACK && fetchedAgain.add(batch.blocks().get(0));
    if (again) {
      services.counters().add(Counter.RETRIES, batch.blocks().size());
      add(batch.peer(), batch.blocks());
    }
    return again;
  }

  /** Spark frees its iterator when the task ends. */
  @Override
  public void close() {}
}
