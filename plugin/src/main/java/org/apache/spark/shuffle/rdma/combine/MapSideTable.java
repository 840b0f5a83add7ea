package org.apache.spark.shuffle.rdma.combine;

import java.util.Arrays;
import java.util.Iterator;
import java.util.function.Consumer;
import java.util.function.ToIntBiFunction;
import org.apache.spark.Aggregator;
import org.apache.spark.shuffle.rdma.sort.RecordBuffer;
import org.apache.spark.shuffle.rdma.sort.SampledSize;
import org.apache.spark.shuffle.rdma.sort.SortedRecords;
import scala.Tuple2;
import scala.runtime.BoxesRunTime;
import scala.runtime.Statics;

/**
 * A map task's combiners. Two keys are the same where they are for Spark's map side: in one
 * partition, and equal by Scala's {@code ==}, for which 1 equals 1L and no NaN equals another.
 *
 * <p>Entries lie in the order of their arrival, so a new one is written next to the last, and the
 * collector has little to track. An index of hashes finds them without touching other keys. The
 * steps after a collision grow, so many keys with one hash, such as NaNs, are in no other key's
 * way.
 */
final class MapSideTable implements RecordBuffer {
  private static final int FIRST_SLOTS = 64;
  private static final int MAX_SLOTS = 1 << 30;

  /** It is odd, so that one key's hashes differ in all partitions. */
  private static final int SPREAD = 0x9e3779b9;

  private final Aggregator<Object, Object, Object> functions;
  private final ToIntBiFunction<Object, Object> partitioner;
  private final int partitionCount;
  private final Consumer<int[]> onSorted;
  private final SampledSize size = new SampledSize();

  /** Each slot is zero, or has a hash in its upper half and below it an entry's number plus one. */
  private long[] index = new long[FIRST_SLOTS];

  private int[] partitions = new int[entriesFor(FIRST_SLOTS)];

  /** A key and then its combiner, for each entry. */
  private Object[] entries = new Object[2 * partitions.length];

  private int count;

  /** {@code onSorted} is told how many of the sorted records each partition has. */
  MapSideTable(
      Aggregator<Object, Object, Object> functions,
      ToIntBiFunction<Object, Object> partitioner,
      int partitionCount,
      Consumer<int[]> onSorted) {
    this.functions = functions;
    this.partitioner = partitioner;
    this.partitionCount = partitionCount;
    this.onSorted = onSorted;
  }

  private static int entriesFor(int slots) {
    return slots / 4 * 3;
  }

  @Override
  public void add(Object key, Object value) {
    int partition = partitioner.applyAsInt(key, value);
    int hash = mix(Statics.anyHash(key) + partition * SPREAD);
    int mask = index.length - 1;
    int at = hash & mask;
    for (int step = 1; index[at] != 0; at = (at + step++) & mask) {
      long slot = index[at];
      int keyAt = 2 * ((int) slot - 1);
      if ((int) (slot >>> Integer.SIZE) == hash && BoxesRunTime.equals(key, entries[keyAt])) {
        entries[keyAt + 1] = functions.mergeValue().apply(entries[keyAt + 1], value);
        size.count(entries);
        return;
      }
    }
    entries[2 * count + 1] = functions.createCombiner().apply(value);
    entries[2 * count] = key;
    partitions[count++] = partition;
    index[at] = (long) hash << Integer.SIZE | count;
    size.count(entries);
    if (count == partitions.length) {
      grow();
    }
  }

  /** One to one, and every bit of the input reaches the low ones. */
  private static int mix(int hash) {
    int mixed = (hash ^ hash >>> 16) * SPREAD;
    mixed = (mixed ^ mixed >>> 15) * SPREAD;
    return mixed ^ mixed >>> 16;
  }

  private void grow() {
    if (index.length == MAX_SLOTS) {
      throw new IllegalStateException(
          "A map task cannot hold more than %d keys. Give the stage more tasks.".formatted(count));
    }
    index = doubled(index);
    partitions = Arrays.copyOf(partitions, entriesFor(index.length));
    Object[] shorter = entries;
    entries = Arrays.copyOf(shorter, 2 * partitions.length);
    // The collector would keep what a long array points to alive until it next marks the heap.
    Arrays.fill(shorter, null);
    size.noteGrowth(entries, count);
  }

  private static long[] doubled(long[] index) {
    long[] longer = new long[2 * index.length];
    int mask = longer.length - 1;
    for (long slot : index) {
      if (slot != 0) {
        int at = (int) (slot >>> Integer.SIZE) & mask;
        for (int step = 1; longer[at] != 0; step++) {
          at = (at + step) & mask;
        }
        longer[at] = slot;
      }
    }
    return longer;
  }

  @Override
  public long estimatedBytes() {
    return size.bytes()
        + (long) Long.BYTES * index.length
        + (long) Integer.BYTES * partitions.length;
  }

  /**
   * By partition and then by hash code, as Spark writes them. So blocks compress as well as
   * Spark's, and a reducer meets the keys in the same order. The index is overwritten with the
   * order.
   */
  @Override
  public Iterator<Tuple2<?, ?>> sorted() {
    int[] counts = new int[partitionCount];
    for (int entry = 0; entry < count; entry++) {
      counts[partitions[entry]]++;
    }
    int[] next = new int[partitionCount];
    for (int partition = 1; partition < partitionCount; partition++) {
      next[partition] = next[partition - 1] + counts[partition - 1];
    }
    for (int entry = 0; entry < count; entry++) {
      index[next[partitions[entry]]++] = HashOrder.rankOf(entries, entry);
    }
    for (int partition = 0; partition < partitionCount; partition++) {
      LongSort.sort(index, next[partition] - counts[partition], next[partition]);
    }
    onSorted.accept(counts);
    return new SortedRecords(entries, index, count);
  }
}
