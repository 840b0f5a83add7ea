package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.Message;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Groups one fetch's located blocks into loads, taking the peers in turn, and finds each a store.
 *
 * <p>A fetch that holds nothing always gets its next load, and any other is asked again when it
 * frees one. So no fetch ever waits for another, and none for a task but its own.
 */
final class Planner {
  private static final int MAX_BLOCKS_PER_CHAIN = 1024;

  /** With this many loads, one decoding and one arriving, a copy would gain nothing. */
  private static final int ENOUGH_LOADS = 2;

  /** What the fetches of an executor have copied to the heap. */
  static final class HeapUse {
    long bytes;
  }

  private static final class Run {
    final Peer peer;
    final List<Block> blocks;
    int next;

    Run(Peer peer, List<Block> blocks) {
      this.peer = peer;
      this.blocks = blocks;
    }
  }

  private final Context context;
  private final HeapUse heap;
  private final int shuffleId;
  private final ArrayDeque<Run> runs = new ArrayDeque<>();
  private int heldLoads;
  private long heldBytes;

  Planner(Context context, HeapUse heap, int shuffleId) {
    this.context = context;
    this.heap = heap;
    this.shuffleId = shuffleId;
  }

  /** Takes blocks that are all direct, or all to be staged. */
  void add(Peer peer, List<Block> located) {
    if (!located.isEmpty()) {
      runs.add(new Run(peer, located));
    }
  }

  void clear() {
    runs.clear();
  }

  /** The next load that may start now. Pass it to {@link #free} in the end. */
  @Nullable Load next(BooleanSupplier wanted) {
    Run run = runs.peek();
    if (run == null) {
      return null;
    }
    Block first = run.blocks.get(run.next);
    boolean staged = first.source == null;
    int pieceBytes = context.pool().transferBytes();
    if (staged) {
      pieceBytes = Math.min(pieceBytes, run.peer.windowBytes());
    }
    int most =
        Math.min(run.blocks.size(), run.next + (staged ? Message.MAX_ITEMS : MAX_BLOCKS_PER_CHAIN));
    long limit = Math.min(pieceBytes, context.options().maxInMemoryBytes());
    long bytes = first.length();
    int end = run.next + 1;
    while (end < most && bytes <= limit - run.blocks.get(end).length()) {
      bytes += run.blocks.get(end++).length();
    }
    Store store = storeFor(bytes, pieceBytes);
    if (store == null) {
      return null;
    }
    heldLoads++;
    heldBytes += bytes;
    heap.bytes += store.heapBytes();
    List<Block> blocks = run.blocks.subList(run.next, end);
    run.next = end;
    runs.remove();
    if (end < run.blocks.size()) {
      runs.add(run);
    }
    return new Load(context, run.peer, shuffleId, blocks, store, wanted);
  }

  void free(Load load) {
    heldLoads--;
    heldBytes -= load.store.length;
    heap.bytes -= load.store.heapBytes();
    load.store.discard();
  }

  private @Nullable Store storeFor(long bytes, int pieceBytes) {
    FetchOptions options = context.options();
    if (heldLoads > 0 && bytes > options.windowBytes() - heldBytes) {
      return null;
    }
    if (bytes > options.maxInMemoryBytes()) {
      return Store.onDisk(context, bytes, pieceBytes);
    }
    Store lent = bytes > options.poolBytes() ? null : Store.tryLent(context, bytes, pieceBytes);
    if (lent != null || heldLoads >= ENOUGH_LOADS) {
      return lent;
    }
    if (bytes <= options.maxHeapBytes() - heap.bytes || (heldLoads == 0 && bytes <= pieceBytes)) {
      return Store.onHeap(context, bytes, pieceBytes);
    }
    return heldLoads == 0 ? Store.onDisk(context, bytes, pieceBytes) : null;
  }
}
