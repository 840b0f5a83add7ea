package org.apache.spark.shuffle.rdma.sort;

import org.apache.spark.util.SizeEstimator;

/**
 * The heap that a growing collection holds. As Spark's collections do, this measures the whole
 * collection now and then, so that an object which records share counts once, and takes the
 * difference between two samples as the size of the records to come.
 *
 * <p>Spark starts its sampling afresh each time that a table grows, which can cost a task more than
 * its records do. Here a gap is a twentieth of the entries that the table had when it last grew and
 * of the records since, which is about the widest gap that Spark leaves before the next growth.
 */
public final class SampledSize {
  private static final int RECORDS_FOR_EACH_IN_A_GAP = 20;

  /** Spark asks for memory no more often than this. */
  private static final int LEAST_GAP = 32;

  private long records;
  private long nextSample = 1;
  private long sampledRecords;
  private long sampledBytes;
  private double bytesPerRecord;

  /** Call after each record. */
  public void count(Object collection) {
    if (++records == nextSample) {
      long before = sampledBytes;
      long gap = records - sampledRecords;
      sample(collection);
      bytesPerRecord = before == 0 ? 0 : Math.max(0, (double) (sampledBytes - before) / gap);
    }
  }

  /** Call when the collection has got longer arrays, which says nothing about a record's size. */
  public void noteGrowth(Object collection, int entries) {
    records = entries;
    sample(collection);
  }

  private void sample(Object collection) {
    sampledBytes = SizeEstimator.estimate(collection);
    sampledRecords = records;
    nextSample =
        records + Math.max(Math.min(records, LEAST_GAP), records / RECORDS_FOR_EACH_IN_A_GAP);
  }

  public long bytes() {
    return sampledBytes + (long) (bytesPerRecord * (records - sampledRecords));
  }
}
