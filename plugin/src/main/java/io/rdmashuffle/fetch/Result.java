package io.rdmashuffle.fetch;

import java.util.List;

/** What became of some of a fetch's blocks. Each block is in exactly one result. */
public sealed interface Result permits Delivery, Result.HandedBack, Result.Damaged {
  PeerId peer();

  List<Block> blocks();

  /** No transport moves these blocks: the fallback must. */
  record HandedBack(PeerId peer, List<Block> blocks, Unavailable why) implements Result {}

  /** The first of these blocks fails Spark's checksum, and the fallback would bring the same. */
  record Damaged(PeerId peer, List<Block> blocks, String message) implements Result {}
}
