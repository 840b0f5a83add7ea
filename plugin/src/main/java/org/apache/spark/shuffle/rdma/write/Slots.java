package org.apache.spark.shuffle.rdma.write;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one writer's pages into slots, which can be linked and reused. A slot is named by a number,
 * and the link to the next lies in the page, so the collector sees only the pages. For one thread.
 *
 * <pre>
 * name:       | page: 16 bits | offset of the bytes: 32 | their length: 16 |
 * in a page:  | name of the next slot: 8 bytes | the bytes |
 * </pre>
 */
final class Slots {
  static final long NONE = 0;
  static final int MAX_SLOT_BYTES = 8 << 10;

  private static final int MIN_SLOT_BYTES = 128;
  private static final long FIRST_PAGE_BYTES = 64 << 10;

  /** Spark's table of pages ends at 8,192, and the task's other consumers need some. */
  private static final int MAX_PAGES = 4096;

  private final PageSource source;
  private final List<MemoryBlock> pages = new ArrayList<>();
  private long boundBytes;
  private long heldBytes;
  private long firstFree = NONE;

  /** The part of the last page that is in no slot yet. */
  private long cutFrom;

  private long cutEnd;

  Slots(PageSource source) {
    this.source = source;
  }

  void setBound(long bytes) {
    boundBytes = bytes;
  }

  long heldBytes() {
    return heldBytes;
  }

  /** A free slot of any length, or else a new one of about this length, or else {@link #NONE}. */
  long take(long wantedBytes) {
    if (firstFree != NONE) {
      long slot = firstFree;
      firstFree = next(slot);
      return slot;
    }
    if (cutEnd - cutFrom < Long.BYTES + MIN_SLOT_BYTES && !addPage()) {
      return NONE;
    }
    long start = cutFrom + Long.BYTES;
    long wanted = Math.max(MIN_SLOT_BYTES, Math.min(MAX_SLOT_BYTES, wantedBytes + Long.BYTES - 1));
    long length = Math.min(wanted, cutEnd - start) & -Long.BYTES;
    cutFrom = start + length;
    return (long) (pages.size() - 1) << 48 | start << 16 | length;
  }

  /**
   * Pages grow with what is held, so a small output takes little. They grow more slowly where
   * others miss the unused rest of the last one. With its array's header a page is a power of two,
   * and so wastes nothing of the collector's regions.
   */
  private boolean addPage() {
    long room = pages.isEmpty() ? FIRST_PAGE_BYTES : boundBytes - heldBytes;
    if (room < FIRST_PAGE_BYTES || pages.size() == MAX_PAGES) {
      return false;
    }
    long growth = (heldBytes + FIRST_PAGE_BYTES) / (source.isShared() ? 4 : 1);
    long most = Math.min(room, Math.min(growth, source.largestPageBytes()));
    MemoryBlock page =
        source.take(
            Math.max(FIRST_PAGE_BYTES, Long.highestOneBit(most)) - Platform.LONG_ARRAY_OFFSET);
    if (page == null) {
      return false;
    }
    pages.add(page);
    heldBytes += page.size();
    cutFrom = 0;
    cutEnd = page.size();
    return true;
  }

  void give(long slot) {
    link(slot, firstFree);
    firstFree = slot;
  }

  /** No slot may be used after this, but new ones can be taken. */
  void freePages() {
    pages.forEach(source::free);
    pages.clear();
    heldBytes = 0;
    firstFree = NONE;
    cutFrom = 0;
    cutEnd = 0;
  }

  long next(long slot) {
    return Platform.getLong(baseOf(slot), addressOf(slot) - Long.BYTES);
  }

  void link(long slot, long next) {
    Platform.putLong(baseOf(slot), addressOf(slot) - Long.BYTES, next);
  }

  /** Null off the heap. */
  @Nullable Object baseOf(long slot) {
    return pages.get((int) (slot >>> 48)).getBaseObject();
  }

  long addressOf(long slot) {
    return pages.get((int) (slot >>> 48)).getBaseOffset() + (slot >>> 16 & 0xffffffffL);
  }

  static int lengthOf(long slot) {
    return (int) (slot & 0xffff);
  }
}
