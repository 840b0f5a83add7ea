package io.rdmashuffle.it.jobs;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.zip.CRC32C;
import org.apache.spark.api.java.JavaRDDLike;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;

/** Builds an {@link Answer}. Row hashes are added, not xor-ed, so a doubled row does not cancel. */
public final class Digest {
  private long rows;
  private long hash;

  /** The answer for one partition, in the form that {@link Answer#sum} takes. */
  static <T> Iterator<String> ofPartition(Iterator<T> rows, ToLongFunction<T> rowHash) {
    Digest digest = new Digest();
    rows.forEachRemaining(row -> digest.add(rowHash.applyAsLong(row)));
    return List.of(digest.answer().toString()).iterator();
  }

  /** The hash of one row, on an executor. */
  interface RowHash<T> extends ToLongFunction<T>, Serializable {}

  static <T> Answer of(JavaRDDLike<T, ?> rows, RowHash<T> rowHash) {
    return Answer.sum(rows.mapPartitions(part -> ofPartition(part, rowHash)).collect());
  }

  /** Hashes in generated code, so that no row becomes an object and no column is pruned. */
  static Answer ofRows(Dataset<Row> rows) {
    return of(rows.selectExpr("xxhash64(*)").as(Encoders.LONG()).javaRDD(), row -> row);
  }

  /** A row's hash from its two parts; moving a value to another key changes it. */
  public static long hash(long key, long value) {
    return Seeded.scramble(key) + value;
  }

  /** CRC-32C has a processor instruction, so checking does not drown the transfer being timed. */
  public static long hash(byte[] bytes) {
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    return (long) bytes.length << Integer.SIZE | crc.getValue();
  }

  public void add(long rowHash) {
    rows++;
    hash += Seeded.scramble(rowHash);
  }

  public Answer answer() {
    return new Answer(rows, hash);
  }
}
