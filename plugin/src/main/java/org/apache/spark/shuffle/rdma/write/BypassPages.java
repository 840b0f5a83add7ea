package org.apache.spark.shuffle.rdma.write;

import org.apache.spark.shuffle.rdma.encode.FrameEncoder;
import org.apache.spark.unsafe.memory.MemoryAllocator;
import org.apache.spark.unsafe.memory.MemoryBlock;

/**
 * In place of the bypass writer, which has heap buffers for each partition, takes no execution
 * memory and reports no spill. Spark's allocator passes the larger pages on to the next task.
 */
record BypassPages(long bytesPerPartition) implements PageSource {
  /** So that a writer with few partitions does not spill in crumbs. */
  static final long BASE_BYTES = 512 << 10;

  /** A partition needs this much beside its codec's share, to fill whole frames. */
  private static final int LEAST_FILE_BUFFER_BYTES = 3 * Slots.MAX_SLOT_BYTES;

  static BypassPages beside(FrameEncoder encoder, int fileBufferBytes) {
    return new BypassPages(
        (long) encoder.bypassBytesPerPartition()
            + Math.max(LEAST_FILE_BUFFER_BYTES, fileBufferBytes));
  }

  /** A full heap has no long free stretch, and the bypass writer needs none. */
  @Override
  public long largestPageBytes() {
    return 4 << 20;
  }

  @Override
  public long boundBytes(int usedPartitions) {
    return BASE_BYTES + usedPartitions * bytesPerPartition;
  }

  @Override
  public MemoryBlock take(long bytes) {
    return MemoryAllocator.HEAP.allocate(bytes);
  }

  @Override
  public void free(MemoryBlock page) {
    MemoryAllocator.HEAP.free(page);
  }

  @Override
  public boolean isShared() {
    return false;
  }
}
