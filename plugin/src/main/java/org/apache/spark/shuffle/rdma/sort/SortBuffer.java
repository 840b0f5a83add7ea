package org.apache.spark.shuffle.rdma.sort;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import org.apache.spark.util.SizeEstimator;
import scala.Tuple2;

/** Records that wait to be sorted, and an estimate of their heap from ever rarer samples. */
final class SortBuffer {
  private static final int MAX_SLOTS = Integer.MAX_VALUE - 15;
  private static final double GROWTH_BETWEEN_SAMPLES = 1.1;

  /**
   * A key and then its value, for each record. Pairs would give the collector half as much again.
   */
  private Object[] slots = new Object[128];

  private int count;
  private int sampledCount;
  private long sampledBytes;
  private long nextSample = 1;
  private double bytesPerRecord;

  void add(Object key, Object value) {
    if (2 * count == slots.length) {
      slots = Arrays.copyOf(slots, (int) Math.min(4L * count, MAX_SLOTS));
    }
    slots[2 * count] = key;
    slots[2 * count + 1] = value;
    if (++count == nextSample) {
      sample();
    }
  }

  /**
   * As Spark's collections do, this measures the whole array, so that an object which records share
   * counts once, and takes the difference from the last sample as the size of those to come.
   */
  private void sample() {
    long bytes = SizeEstimator.estimate(slots);
    bytesPerRecord =
        sampledCount == 0
            ? 0
            : Math.max(0, (double) (bytes - sampledBytes) / (count - sampledCount));
    sampledBytes = bytes;
    sampledCount = count;
    nextSample = (long) Math.ceil(count * GROWTH_BETWEEN_SAMPLES);
  }

  /** With what sorting will take. */
  long estimatedBytes() {
    return sampledBytes
        + (long) (bytesPerRecord * (count - sampledCount))
        + (long) count * PrefixSort.BYTES_PER_RECORD;
  }

  /** The buffer is of no further use. */
  Iterator<Tuple2<?, ?>> sorted(Comparator<Object> ordering) {
    return new SortedRecords(PrefixSort.sorted(slots, count, ordering), count);
  }
}
