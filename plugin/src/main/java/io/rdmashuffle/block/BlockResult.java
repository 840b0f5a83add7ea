package io.rdmashuffle.block;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What became of some blocks of one owner. */
public sealed interface BlockResult
    permits BlockBatch, BlockResult.HandedBack, BlockResult.Damaged {
  PeerId peer();

  List<BlockRef> blocks();

  /** This source cannot move these blocks, so another must. */
  record HandedBack(PeerId peer, List<BlockRef> blocks, UnavailableException why)
      implements BlockResult {}

  /** The first of these blocks is damaged, and any other source would bring the same. */
  record Damaged(PeerId peer, List<BlockRef> blocks, String message) implements BlockResult {
    /** Says how one of these blocks was found to differ from its checksum. */
    public static Damaged byChecksum(PeerId peer, List<BlockRef> blocks, BlockRef bad, String how) {
      List<BlockRef> badFirst = new ArrayList<>(blocks);
      Collections.swap(badFirst, 0, badFirst.indexOf(bad));
      String message =
          "The bytes of %s from %s differed from Spark's checksum %s. Check its disks and memory."
              .formatted(bad, peer, how);
      return new Damaged(peer, badFirst, message);
    }
  }
}
