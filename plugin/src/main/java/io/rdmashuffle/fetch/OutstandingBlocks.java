package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.PeerId;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The blocks that a task has asked for and not yet been given. It does no work for each block until
 * it is asked which they are, which only a stalled fetch does. For the task's thread.
 */
final class OutstandingBlocks {
  private final List<Map.Entry<PeerId, List<BlockRef>>> requested = new ArrayList<>();
  private final List<List<BlockRef>> settled = new ArrayList<>();
  private int count;

  void add(PeerId peer, List<BlockRef> blocks) {
    requested.add(Map.entry(peer, blocks));
    count += blocks.size();
  }

  void settle(List<BlockRef> blocks) {
    settled.add(blocks);
    count -= blocks.size();
  }

  boolean isEmpty() {
    return count == 0;
  }

  Map<PeerId, List<BlockRef>> byPeer() {
    // A block that did not decode is requested, and may be settled, a second time.
    IdentityHashMap<BlockRef, Integer> timesSettled = new IdentityHashMap<>();
    settled.forEach(blocks -> blocks.forEach(block -> timesSettled.merge(block, 1, Integer::sum)));
    Map<PeerId, List<BlockRef>> rest = new LinkedHashMap<>();
    for (Map.Entry<PeerId, List<BlockRef>> request : requested) {
      for (BlockRef block : request.getValue()) {
        if (timesSettled.merge(block, -1, Integer::sum) < 0) {
          rest.computeIfAbsent(request.getKey(), unused -> new ArrayList<>()).add(block);
        }
      }
    }
    return rest;
  }
}
