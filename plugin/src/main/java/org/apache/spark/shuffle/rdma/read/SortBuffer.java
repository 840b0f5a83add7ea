package org.apache.spark.shuffle.rdma.read;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.SplittableRandom;
import org.apache.spark.util.SizeEstimator;
import scala.Tuple2;

/** Records that wait to be sorted, and an estimate of their heap from ever rarer samples. */
final class SortBuffer {
  private static final double GROWTH_BETWEEN_SAMPLES = 1.1;
  private static final int MAX_SAMPLED_RECORDS = 64;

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
      slots = Arrays.copyOf(slots, Math.multiplyExact(count, 4));
    }
    slots[2 * count] = key;
    slots[2 * count + 1] = value;
    if (++count == nextSample) {
      sample();
    }
  }

  /** Measures some of the records that have come since the last sample. */
  private void sample() {
    int fresh = count - sampledCount;
    Object[] sample = new Object[2 * Math.min(fresh, MAX_SAMPLED_RECORDS)];
    SplittableRandom random = new SplittableRandom(count);
    for (int i = 0, taken = sample.length / 2; i < taken; i++) {
      // One from each stretch, at a random place, so that no pattern in the input is missed.
      long stretch = (long) fresh * i / taken;
      long record = sampledCount + random.nextLong(stretch, (long) fresh * (i + 1) / taken);
      System.arraycopy(slots, (int) (2 * record), sample, 2 * i, 2);
    }
    double freshBytesPerRecord = 2.0 * SizeEstimator.estimate(sample) / sample.length;
    sampledBytes += (long) (freshBytesPerRecord * fresh);
    sampledCount = count;
    bytesPerRecord = Math.max(freshBytesPerRecord, (double) sampledBytes / count);
    nextSample = (long) Math.ceil(count * GROWTH_BETWEEN_SAMPLES);
  }

  /** With the empty slots, and with what sorting will take. */
  long estimatedBytes() {
    long records = sampledBytes + (long) (bytesPerRecord * (count - sampledCount));
    return records
        + (slots.length - 2L * count) * Integer.BYTES
        + (long) count * PrefixSort.BYTES_PER_RECORD;
  }

  /** The buffer is of no further use. */
  Iterator<Tuple2<?, ?>> sorted(Comparator<Object> ordering) {
    return new SortedRecords(PrefixSort.sorted(slots, count, ordering), count);
  }
}
