package io.rdmashuffle.fetch;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What became of some of a fetch's blocks. Each block is in exactly one result. */
public sealed interface Result permits Delivery, Result.HandedBack, Result.Damaged {
  PeerId peer();

  List<Block> blocks();

  /** No transport moves these blocks: the fallback must. */
  record HandedBack(PeerId peer, List<Block> blocks, Unavailable why) implements Result {}

  /** The first of these blocks fails Spark's checksum, and the fallback would bring the same. */
  record Damaged(PeerId peer, List<Block> blocks, String message) implements Result {
    /** Says how one of a result's blocks was found to differ. */
    public static Damaged of(Result result, Block bad, String how) {
      List<Block> badFirst = new ArrayList<>(result.blocks());
      Collections.swap(badFirst, 0, badFirst.indexOf(bad));
      String message =
          "The bytes of %s from %s differed from Spark's checksum %s. Check its disks and memory."
              .formatted(bad, result.peer(), how);
      return new Damaged(result.peer(), badFirst, message);
    }
  }
}
