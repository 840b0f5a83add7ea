package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.fetch.locate.DirectorySnapshot.Output;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's outputs by map id, with open addressing. Every block is looked up here with a cold
 * cache, where a HashMap's nodes and boxed keys were the largest single cost of a fetch.
 */
final class OutputsByMap {
  private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;

  /** A power of two in length, and at most half full. */
  private @Nullable Output[] slots = new Output[2];

  private int size;

  /** Makes room for so many further outputs. Call it before {@link #put}. */
  void reserve(int more) {
    if (2 * (size + more) <= slots.length) {
      return;
    }
    @Nullable Output[] old = slots;
    slots = new Output[Integer.highestOneBit(size + more) * 4];
    for (Output output : old) {
      if (output != null) {
        slots[slotOf(output.column().mapId())] = output;
      }
    }
  }

  void put(Output output) {
    int slot = slotOf(output.column().mapId());
    size += slots[slot] == null ? 1 : 0;
    slots[slot] = output;
  }

  @Nullable Output get(long mapId) {
    return slots[slotOf(mapId)];
  }

  int size() {
    return size;
  }

  /** Where that map is, or else where it belongs. */
  private int slotOf(long mapId) {
    int mask = slots.length - 1;
    int slot = (int) ((mapId * GOLDEN_RATIO) >>> Long.numberOfLeadingZeros(mask));
    for (Output there = slots[slot]; there != null; there = slots[slot]) {
      if (there.column().mapId() == mapId) {
        break;
      }
      slot = (slot + 1) & mask;
    }
    return slot;
  }
}
