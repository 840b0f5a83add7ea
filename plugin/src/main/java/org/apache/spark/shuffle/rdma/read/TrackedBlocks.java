package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.PeerId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.rdma.decode.KnownSerializers;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.collection.Seq;

/** The blocks that Spark's tracker lists for a task, by where they are, and back in its terms. */
final class TrackedBlocks {
  /** The executor id of blocks in {@code spark.storage.decommission.fallbackStorage.path}. */
  private static final String FALLBACK_STORAGE = "fallback";

  final int shuffleId;

  /** Whether Spark would fetch, and count, a map's adjacent blocks as one. */
  final boolean countedInBatches;

  /** Whether such a batch also decodes as one stream. */
  final boolean mayMoveInBatches;

  final Map<PeerId, List<BlockRef>> local = new LinkedHashMap<>(2);
  final Map<PeerId, List<BlockRef>> remote = new LinkedHashMap<>(2);
  final Map<PeerId, List<BlockRef>> inFallbackStorage = new LinkedHashMap<>(2);

  private final Map<PeerId, BlockManagerId> addresses = new HashMap<>(2);

  TrackedBlocks(
      ReadServices services,
      ShuffleDependency<?, ?, ?> dependency,
      ReadRange range,
      TaskContext context) {
    shuffleId = dependency.shuffleId();
    countedInBatches =
        services.format().isJoinable()
            && dependency.serializer().supportsRelocationOfSerializedObjects()
            && !services.format().reusesMapIds()
            && SortShuffleManager.canUseBatchFetch(
                range.startPartition(), range.endPartition(), context);
    mayMoveInBatches = countedInBatches && KnownSerializers.concatenates(dependency.serializer());
    Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> listed =
        services
            .env()
            .mapOutputTracker()
            .getMapSizesByExecutorId(
                shuffleId,
                range.startMapIndex(),
                range.endMapIndex(),
                range.startPartition(),
                range.endPartition());
    List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> owners = new ArrayList<>();
    while (listed.hasNext()) {
      owners.add(listed.next());
    }
    // So that the tasks of a stage do not all start at one owner.
    Collections.rotate(owners, (int) context.taskAttemptId());
    for (var owner : owners) {
      BlockManagerId address = owner._1();
      PeerId peer = new PeerId(address.executorId(), address.host(), address.port());
      addresses.put(peer, address);
      Map<PeerId, List<BlockRef>> place = services.isOnThisHost().test(peer) ? local : remote;
      (peer.executorId().equals(FALLBACK_STORAGE) ? inFallbackStorage : place)
          .computeIfAbsent(peer, unused -> new ArrayList<>(0))
          .addAll(blocksIn(owner._2()));
    }
  }

  private static List<BlockRef> blocksIn(
      scala.collection.Iterable<Tuple3<BlockId, Object, Object>> infos) {
    List<BlockRef> blocks = new ArrayList<>();
    for (var each = infos.iterator(); each.hasNext(); ) {
      Tuple3<BlockId, Object, Object> info = each.next();
      ShuffleBlockId id = (ShuffleBlockId) info._1();
      blocks.add(new BlockRef(id.mapId(), (Integer) info._3(), id.reduceId(), (Long) info._2()));
    }
    return blocks;
  }

  BlockId idOf(BlockRef block) {
    return new ShuffleBlockId(shuffleId, block.mapId(), block.partition());
  }

  Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>> forSpark(
      PeerId peer, List<BlockRef> blocks) {
    List<Tuple3<BlockId, Object, Object>> infos = new ArrayList<>(blocks.size());
    for (BlockRef block : blocks) {
      infos.add(new Tuple3<>(idOf(block), block.estimatedBytes(), block.mapIndex()));
    }
    return new Tuple2<>(addresses.get(peer), JavaConverters.asScalaBuffer(infos));
  }

  /** Whether these are all of a peer's blocks, in the tracker's order. */
  boolean isWhole(PeerId peer, List<BlockRef> blocks) {
    return blocks.equals(remote.get(peer))
        || blocks.equals(local.get(peer))
        || blocks.equals(inFallbackStorage.get(peer));
  }

  BlockManagerId addressOf(PeerId peer) {
    return Objects.requireNonNull(addresses.get(peer));
  }
}
