package org.apache.spark.shuffle.rdma.sort;

import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Reads records from slots that hold a key and then its value, and lets go of each. They lie all
 * over the heap, so it touches a few ahead of time: the processor then fetches those together, and
 * not one by one as they are used.
 */
public final class SortedRecords implements Iterator<Tuple2<?, ?>> {
  private static final int AHEAD = 32;

  private final @Nullable Object[] slots;
  private final long @Nullable [] order;
  private final int count;
  private int next;

  /** Only so that the compiler keeps the reads. */
  @SuppressWarnings("UnusedVariable")
  private int touched;

  /**
   * @param order has the records' numbers in its lower halves. Null if the slots are in order
   */
  public SortedRecords(@Nullable Object[] slots, long @Nullable [] order, int count) {
    this.slots = slots;
    this.order = order;
    this.count = count;
  }

  @Override
  public boolean hasNext() {
    return next < count;
  }

  @Override
  public Tuple2<?, ?> next() {
    if (next == count) {
      throw new NoSuchElementException();
    }
    if (next % AHEAD == 0) {
      touchAhead(Math.min(count, next + AHEAD));
    }
    int at = slotOf(next++);
    Tuple2<?, ?> record = new Tuple2<>(slots[at], slots[at + 1]);
    slots[at] = null;
    slots[at + 1] = null;
    return record;
  }

  private int slotOf(int position) {
    return 2 * (order == null ? position : (int) order[position]);
  }

  private void touchAhead(int end) {
    int sum = 0;
    for (int position = next; order != null && position < end; position++) {
      sum += slots[slotOf(position)] == null ? 0 : 1;
    }
    for (int position = next; position < end; position++) {
      sum += touch(slots[slotOf(position)]) + touch(slots[slotOf(position) + 1]);
    }
    touched = sum;
  }

  /** Reads a little of an object. The caller must store the result. */
  public static int touch(@Nullable Object object) {
    if (object instanceof byte[] bytes) {
      return bytes.length > 0 ? bytes[bytes.length - 1] : 0;
    }
    return object instanceof String text ? text.length() : 0;
  }
}
