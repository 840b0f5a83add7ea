package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.fetch.buffer.TransferTarget;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.Peer;
import io.rdmashuffle.protocol.Extent;
import java.util.Arrays;
import java.util.List;

/**
 * Blocks of one route and one path that move together, many small ones or one large, and whither.
 *
 * @param alignment every READ starts at a multiple of this in its file
 */
record TransferPlan(
    Route route, BlockPath path, int alignment, List<LocatedBlock> blocks, TransferTarget target) {
  Peer peer() {
    return route.server();
  }

  /** Whether its blocks were found in the directory, and not by asking their owner. */
  boolean isListed() {
    return blocks.get(0).listed() != null;
  }

  List<BlockRef> refs() {
    BlockRef[] refs = new BlockRef[blocks.size()];
    for (int i = 0; i < refs.length; i++) {
      refs[i] = blocks.get(i).ref();
    }
    return Arrays.asList(refs);
  }

  List<Extent> extents() {
    Extent[] extents = new Extent[blocks.size()];
    for (int i = 0; i < extents.length; i++) {
      extents[i] = blocks.get(i).extent();
    }
    return Arrays.asList(extents);
  }
}
