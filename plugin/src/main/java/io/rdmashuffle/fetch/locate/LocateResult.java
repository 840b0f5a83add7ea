package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** The answer to a search for blocks. Both lists keep the order of the question. */
public record LocateResult(List<LocatedBlock> found, List<BlockRef> notFound) {
  /** The blocks that the server would have to copy. */
  public List<BlockRef> notRegistered() {
    List<BlockRef> blocks = new ArrayList<>(notFound);
    for (LocatedBlock block : found) {
      if (block.path() == BlockPath.STAGED) {
        blocks.add(block.ref());
      }
    }
    return blocks;
  }

  /** Only these very blocks, or else all but them. */
  public LocateResult split(Collection<BlockRef> blocks, boolean only) {
    Set<BlockRef> named = Collections.newSetFromMap(new IdentityHashMap<>());
    named.addAll(blocks);
    return new LocateResult(
        found.stream().filter(block -> named.contains(block.ref()) == only).toList(),
        notFound.stream().filter(block -> named.contains(block) == only).toList());
  }
}
