package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.protocol.Message.BlockName;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Finds where blocks lie: in the owner's directory if they are there, else by asking the owner. */
final class Locator {
  private final DirectoryReader directories;

  Locator(DirectoryReader directories) {
    this.directories = directories;
  }

  /** Sets the source and extent of the blocks that the directory lists. */
  CompletableFuture<Void> inDirectory(Peer peer, int shuffleId, List<Block> blocks) {
    return peer.use(session -> directories.locate(peer, session, shuffleId, blocks));
  }

  /** Sets the extent of up to {@link Message#MAX_ITEMS} blocks, which may be the missing one. */
  CompletableFuture<Void> byAsking(Peer peer, int shuffleId, List<Block> blocks) {
    List<BlockName> names = new ArrayList<>(blocks.size());
    blocks.forEach(block -> names.add(new BlockName(block.mapId(), block.partition())));
    return peer.staging
        .pass(
            () ->
                peer.use(
                    session ->
                        session.ask(
                            id -> new Message.Locate(id, shuffleId, names), Message.Located.class)))
        .thenAccept(
            located -> {
              List<Extent> extents = located.extents();
              for (int i = 0; i < blocks.size(); i++) {
                blocks.get(i).extent =
                    extents.size() == blocks.size() ? extents.get(i) : Extent.MISSING;
              }
            });
  }
}
