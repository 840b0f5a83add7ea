package org.apache.spark.shuffle.rdma.sort;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import scala.Tuple2;

/** Records that wait to be sorted by their keys. */
final class SortBuffer implements RecordBuffer {
  private static final int MAX_SLOTS = Integer.MAX_VALUE - 15;

  private final Comparator<Object> ordering;
  private final SampledSize size = new SampledSize();

  /**
   * A key and then its value, for each record. Pairs would give the collector half as much again.
   */
  private Object[] slots = new Object[128];

  private int count;

  SortBuffer(Comparator<Object> ordering) {
    this.ordering = ordering;
  }

  @Override
  public void add(Object key, Object value) {
    if (2 * count == slots.length) {
      slots = Arrays.copyOf(slots, (int) Math.min(4L * count, MAX_SLOTS));
      size.noteGrowth(slots, count);
    }
    slots[2 * count] = key;
    slots[2 * count + 1] = value;
    count++;
    size.count(slots);
  }

  @Override
  public long estimatedBytes() {
    return size.bytes() + (long) count * PrefixSort.BYTES_PER_RECORD;
  }

  @Override
  public Iterator<Tuple2<?, ?>> sorted() {
    return new SortedRecords(PrefixSort.sorted(slots, count, ordering), null, count);
  }
}
