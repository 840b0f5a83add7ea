package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;

/** A map task's output, in memory and in spill files, before it has a data file. */
interface HeldOutput {
  boolean isEmpty();

  /** Writes every partition in turn. */
  void writeTo(File data) throws IOException;

  /** What Spark calls the write time. */
  long diskNanos();
}
