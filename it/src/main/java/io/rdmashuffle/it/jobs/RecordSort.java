package io.rdmashuffle.it.jobs;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.Partitioner;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Sorts 100-byte records by their random 10-byte keys, and fails if any is out of order. */
public record RecordSort(long records, int maps, int reducers) implements Workload {
  private static final int KEY_BYTES = 10;
  private static final int VALUE_BYTES = 90;

  @Override
  public Answer run(SparkSession spark) {
    KeyRanges ranges = new KeyRanges(reducers);
    return Answer.sum(
        Seeded.ids(spark, records, maps)
            .mapToPair(RecordSort::record)
            .repartitionAndSortWithinPartitions(ranges, new KeyOrder())
            .mapPartitionsWithIndex((index, rows) -> check(ranges, index, rows), true)
            .collect());
  }

  @Override
  public void runFloor(SparkSession spark) {
    Digest.of(Seeded.ids(spark, records, maps).mapToPair(RecordSort::record), RecordSort::hash);
  }

  private static long hash(Tuple2<byte[], byte[]> row) {
    return Digest.hash(Digest.hash(row._1()), Digest.hash(row._2()));
  }

  static Tuple2<byte[], byte[]> record(long id) {
    return new Tuple2<>(Seeded.bytes(id, KEY_BYTES), Seeded.bytes(~id, VALUE_BYTES));
  }

  /** The whole is in order if each partition is, and holds only keys of its own range. */
  static Iterator<String> check(
      KeyRanges ranges, int partition, Iterator<Tuple2<byte[], byte[]>> rows) {
    Digest digest = new Digest();
    byte[] previous = {};
    while (rows.hasNext()) {
      Tuple2<byte[], byte[]> row = rows.next();
      byte[] key = row._1();
      if (ranges.getPartition(key) != partition || Arrays.compareUnsigned(previous, key) > 0) {
        throw new IllegalStateException(
            "Record %d of partition %d is out of order"
                .formatted(digest.answer().rows(), partition));
      }
      digest.add(hash(row));
      previous = key;
    }
    return List.of(digest.answer().toString()).iterator();
  }

  /** Keys are uniform, so equal ranges need no sampling pass. */
  static final class KeyRanges extends Partitioner {
    private final int count;

    KeyRanges(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object key) {
      byte[] bytes = (byte[]) key;
      int prefix = ((bytes[0] & 0xff) << 16) | ((bytes[1] & 0xff) << 8) | (bytes[2] & 0xff);
      return (int) (((long) prefix * count) >>> 24);
    }
  }

  private static final class KeyOrder implements Comparator<byte[]>, Serializable {
    @Override
    public int compare(byte[] left, byte[] right) {
      return Arrays.compareUnsigned(left, right);
    }
  }
}
