package org.apache.spark.shuffle.rdma.read;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Records that wait to be sorted, and an estimate of their heap from ever rarer samples. */
final class SortBuffer {
  private static final double GROWTH_BETWEEN_SAMPLES = 1.1;

  private Tuple2<?, ?>[] records = new Tuple2<?, ?>[64];
  private int count;
  private int sampledCount;
  private long sampledBytes;
  private long nextSample = 1;
  private double bytesPerRecord;

  void add(Object key, Object value) {
    if (count == records.length) {
      records = Arrays.copyOf(records, Math.multiplyExact(count, 2));
      // The array's own growth is no measure of the records to come.
      sampledBytes += (long) count * Integer.BYTES;
    }
    records[count++] = new Tuple2<>(key, value);
    if (count == nextSample) {
      sample();
    }
  }

  private void sample() {
    // Spark samples an array at random places, so its empty end would only add noise.
    long bytes =
        SizeEstimator.estimate(Arrays.copyOf(records, count))
            + (long) (records.length - count) * Integer.BYTES;
    bytesPerRecord =
        Math.max((double) bytes / count, (double) (bytes - sampledBytes) / (count - sampledCount));
    sampledBytes = bytes;
    sampledCount = count;
    nextSample = (long) Math.ceil(count * GROWTH_BETWEEN_SAMPLES);
  }

  /** With what sorting them will take. */
  long estimatedBytes() {
    return sampledBytes
        + (long) (bytesPerRecord * (count - sampledCount))
        + (long) count * PrefixSort.BYTES_PER_RECORD;
  }

  /** The buffer is of no further use. Each record is let go of as it is read. */
  Iterator<Tuple2<?, ?>> sorted(Comparator<Object> ordering) {
    @Nullable Tuple2<?, ?>[] sorted = PrefixSort.sorted(records, count, ordering);
    int end = count;
    return new Iterator<>() {
      private int next;

      @Override
      public boolean hasNext() {
        return next < end;
      }

      @Override
      public Tuple2<?, ?> next() {
        Tuple2<?, ?> record = next < end ? sorted[next] : null;
        if (record == null) {
          throw new NoSuchElementException();
        }
        sorted[next++] = null;
        return record;
      }
    };
  }
}
