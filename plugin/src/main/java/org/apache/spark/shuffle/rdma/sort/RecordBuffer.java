package org.apache.spark.shuffle.rdma.sort;

import java.util.Iterator;
import scala.Tuple2;

/** Records in memory, which become one of {@link SortedRuns}. For one thread. */
public interface RecordBuffer {
  void add(Object key, Object value);

  /** The heap to account for. It is asked for each record, and once more after sorting. */
  long estimatedBytes();

  /** The buffer is of no further use. */
  Iterator<Tuple2<?, ?>> sorted();

  /** In place of {@link #sorted}, if there is no other run to merge with. */
  default Iterator<Tuple2<?, ?>> whole() {
    return sorted();
  }
}
