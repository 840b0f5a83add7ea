package io.rdmashuffle.local;

import io.rdmashuffle.block.BatchVerifier;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** What an executor's tasks share to read blocks from this host's disks. Thread-safe. */
public record LocalReader(
    Owners owners, OutputCache cache, LocalBuffers buffers, BatchVerifier verifier) {
  /** Knows where the executors on this host keep their files. */
  @FunctionalInterface
  public interface Owners {
    /** May wait for that executor's answer. */
    OutputFiles filesOf(PeerId owner) throws IOException, InterruptedException;
  }

  /** The caller leaves the map and its lists unchanged. */
  public BlockSource open(int shuffleId, Map<PeerId, List<BlockRef>> blocks) {
    return new LocalBlockSource(this, shuffleId, blocks);
  }
}
