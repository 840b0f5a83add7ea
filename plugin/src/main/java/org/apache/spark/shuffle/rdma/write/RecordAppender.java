package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;

/** Serializes one task's records into its partitions' buffers. */
interface RecordAppender extends AutoCloseable {
  void append(int partition, Object key, Object value) throws IOException;

  /** Call after the last record, or a failure. */
  @Override
  void close();
}
