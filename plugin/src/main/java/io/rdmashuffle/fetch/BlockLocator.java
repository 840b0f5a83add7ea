package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.fetch.locate.DirectoryReader;
import io.rdmashuffle.fetch.locate.LocateResult;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.Peer;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Finds where blocks lie: in the owner's directory if they are there, else by asking the owner. */
record BlockLocator(DirectoryReader directories) {
  CompletableFuture<LocateResult> inDirectory(Peer peer, int shuffleId, List<BlockRef> blocks) {
    return peer.announceRead(shuffleId)
        .thenCompose(ready -> peer.use(session -> directories.locate(session, shuffleId, blocks)));
  }

  /**
   * Those of the blocks that a service has pinned or paged. None if it fails, or is slow to say.
   */
  CompletableFuture<List<LocatedBlock>> registeredAt(
      Peer service, int shuffleId, List<BlockRef> blocks) {
    return service
        .optionally(inDirectory(service, shuffleId, blocks))
        .thenApply(
            located ->
                located.found().stream().filter(block -> block.path() != BlockPath.STAGED).toList())
        .exceptionally(failed -> List.of());
  }

  /** For up to {@link Message#MAX_ITEMS} blocks. */
  CompletableFuture<LocateResult> byAsking(Peer peer, int shuffleId, List<BlockRef> blocks) {
    List<Message.BlockName> names = new ArrayList<>(blocks.size());
    blocks.forEach(
        block ->
            names.add(new Message.BlockName(block.mapId(), block.partition(), block.partitions())));
    return peer.useForStaging(session -> session.locate(shuffleId, names))
        .thenApply(extents -> pair(blocks, extents));
  }

  private static LocateResult pair(List<BlockRef> blocks, List<Extent> extents) {
    LocateResult located = new LocateResult(new ArrayList<>(blocks.size()), new ArrayList<>());
    for (int i = 0; i < blocks.size(); i++) {
      if (extents.size() == blocks.size() && extents.get(i).length() > 0) {
        located.found().add(new LocatedBlock(blocks.get(i), extents.get(i), null));
      } else {
        located.notFound().add(blocks.get(i));
      }
    }
    return located;
  }
}
