package org.apache.spark.shuffle.rdma.combine;

import java.util.Arrays;
import java.util.Iterator;
import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.shuffle.rdma.sort.RecordBuffer;
import org.apache.spark.shuffle.rdma.sort.SampledSize;
import org.apache.spark.shuffle.rdma.sort.SortedRecords;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * A reduce task's combiners. Two keys are the same by {@code equals}. A job sees its results in the
 * order of this table, so each key gets the place that it would have in Spark's: the hash, the
 * steps after a collision and the moments of growth are the same. So is the heap that it takes.
 *
 * <p>Finding a key mostly means waiting for memory. Small records therefore wait until there are a
 * few, whose places the processor then fetches together.
 */
final class ReduceSideTable implements RecordBuffer {
  private static final int FIRST_PLACES = 64;
  private static final int MAX_PLACES = 1 << 29;
  private static final double MOST_TAKEN = 0.7;
  private static final int MAX_WAITING = 16;
  private static final int MAX_WAITING_CHARS = 256;

  private final Aggregator<Object, Object, Object> functions;
  private final SampledSize size = new SampledSize();

  /** A key and then its combiner, for each place. */
  private @Nullable Object[] slots = new Object[2 * FIRST_PLACES];

  /** The null key has no place. This has a mark once it has come, and then its combiner. */
  private final @Nullable Object[] nullSlots = new Object[2];

  private final Object[] measured = {slots, nullSlots};
  private int count;

  private final @Nullable Object[] waiting = new Object[2 * MAX_WAITING];
  private final int[] hashes = new int[MAX_WAITING];
  private int waitingCount;

  /** Only so that the compiler keeps the reads. */
  @SuppressWarnings("UnusedVariable")
  private int touched;

  ReduceSideTable(Aggregator<Object, Object, Object> functions) {
    this.functions = functions;
  }

  @Override
  public void add(@Nullable Object key, Object value) {
    waiting[2 * waitingCount] = key;
    waiting[2 * waitingCount + 1] = value;
    hashes[waitingCount++] = hashOf(key);
    if (waitingCount == MAX_WAITING) {
      fetchPlaces();
      combineWaiting();
    } else if (!mayWait(key) || !mayWait(value)) {
      combineWaiting();
    }
  }

  /** It must be small, and no serializer must be able to reuse it for the next record. */
  private static boolean mayWait(@Nullable Object part) {
    return part instanceof Long
        || part instanceof Integer
        || part instanceof Double
        || (part instanceof String text && text.length() <= MAX_WAITING_CHARS);
  }

  private static int hashOf(@Nullable Object key) {
    return Murmur3_x86_32.hashInt(Objects.hashCode(key), 0);
  }

  private void fetchPlaces() {
    int sum = 0;
    int mask = slots.length / 2 - 1;
    for (int hash : hashes) {
      sum += slots[2 * (hash & mask)] == null ? 0 : 1;
    }
    for (int hash : hashes) {
      sum +=
          SortedRecords.touch(slots[2 * (hash & mask)])
              + SortedRecords.touch(slots[2 * (hash & mask) + 1]);
    }
    touched = sum;
  }

  private void combineWaiting() {
    for (int i = 0; i < waitingCount; i++) {
      count += combine(waiting[2 * i], hashes[i], waiting[2 * i + 1]) ? 1 : 0;
      waiting[2 * i] = null;
      waiting[2 * i + 1] = null;
      size.count(measured);
      if (2.0 * count > MOST_TAKEN * slots.length) {
        grow();
      }
    }
    waitingCount = 0;
  }

  /** Returns whether the key is new. */
  private boolean combine(@Nullable Object key, int hash, @Nullable Object value) {
    @Nullable Object[] in = key == null ? nullSlots : slots;
    int at = key == null ? 0 : slotOf(key, hash);
    if (in[at] == null) {
      in[at + 1] = functions.createCombiner().apply(value);
      in[at] = key == null ? true : key;
      return true;
    }
    Object combiner = functions.mergeValue().apply(in[at + 1], value);
    // Many combiners change in place, and each store would be work for the collector.
    if (combiner != in[at + 1]) {
      in[at + 1] = combiner;
    }
    return false;
  }

  /** The slot that has this key, or else the free one for it. A null key asks for a free one. */
  private int slotOf(@Nullable Object key, int hash) {
    int mask = slots.length / 2 - 1;
    int place = hash & mask;
    for (int step = 1; slots[2 * place] != null && !Objects.equals(key, slots[2 * place]); step++) {
      place = (place + step) & mask;
    }
    return 2 * place;
  }

  private void grow() {
    if (slots.length > MAX_PLACES) {
      throw new IllegalStateException(
          "A reduce task cannot hold %d keys. Give the shuffle more partitions.".formatted(count));
    }
    @Nullable Object[] shorter = slots;
    slots = new Object[2 * shorter.length];
    measured[0] = slots;
    for (int at = 0; at < shorter.length; at += 2) {
      if (shorter[at] != null) {
        move(shorter, at, slotOf(null, hashOf(shorter[at])));
      }
    }
    size.noteGrowth(measured, count);
  }

  /** What is left in a long array would stay alive until the collector next marks the heap. */
  private void move(@Nullable Object[] from, int at, int to) {
    Object key = from[at];
    Object combiner = from[at + 1];
    from[at] = null;
    from[at + 1] = null;
    slots[to] = key;
    slots[to + 1] = combiner;
  }

  @Override
  public long estimatedBytes() {
    // There is no sample while the first records wait.
    return Math.max(size.bytes(), (long) Integer.BYTES * slots.length);
  }

  @Override
  public Iterator<Tuple2<?, ?>> whole() {
    pack();
    return new SortedRecords(slots, null, count);
  }

  @Override
  public Iterator<Tuple2<?, ?>> sorted() {
    pack();
    long[] order = new long[count];
    Arrays.setAll(order, entry -> HashOrder.rankOf(slots, entry));
    LongSort.sort(order, 0, count);
    return new SortedRecords(slots, order, count);
  }

  /** Moves the entries to the front, with the null key first, as Spark gives it. */
  private void pack() {
    combineWaiting();
    int end = 0;
    for (int at = 0; at < slots.length; at += 2) {
      if (slots[at] != null) {
        move(slots, at, end);
        end += 2;
      }
    }
    if (nullSlots[0] != null) {
      System.arraycopy(slots, 0, slots, 2, end);
      move(nullSlots, 0, 0);
      slots[0] = null;
    }
  }
}
