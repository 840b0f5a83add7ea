package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/** Where one writer's pages come from: no more memory than Spark's writer would have taken. */
interface PageSource {
  /** Makes the writer give all its pages back. */
  @FunctionalInterface
  interface Spiller {
    void spillAll() throws IOException;
  }

  /** A power of two. */
  long largestPageBytes();

  /** The most that the writer may hold once so many partitions have had a record. */
  long boundBytes(int usedPartitions);

  /** A page of about that length, or null if the writer must spill. The first never fails. */
  @Nullable MemoryBlock take(long bytes);

  void free(MemoryBlock page);

  /** Whether others miss what the writer holds, so that a spill must give all of it back. */
  boolean isShared();

  /** Call before the first page. */
  default void whenOthersNeedMemory(Spiller writer) {}

  /** Call when the writer has let go of so many bytes, and written so many to disk. */
  default void spilled(long memoryBytes, long diskBytes) {}

  /** Call when all pages have been freed. */
  default void close() {}
}
