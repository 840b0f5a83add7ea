package org.apache.spark.shuffle.rdma.write;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;

/** How much one writer may hold before it spills: no more than Spark's writer would have taken. */
interface WriterMemory {
  /** Every writer may hold this much, so that one with few partitions does not spill in crumbs. */
  long BASE_BYTES = 512 << 10;

  /** Whether the writer may hold so many bytes, with so many partitions that have had a record. */
  boolean allows(long bytes, int usedPartitions);

  /** Call when the writer has let go of so many bytes, and written so many to disk. */
  default void spilled(long memoryBytes, long diskBytes) {}

  /** Whether room that is held in reserve is missed elsewhere. */
  default boolean isShared() {
    return false;
  }

  default void close() {}

  /**
   * In place of the bypass writer, which has buffers for each partition and no execution memory.
   */
  static WriterMemory ofBypass(int bytesPerPartition) {
    return (bytes, usedPartitions) ->
        bytes <= BASE_BYTES + (long) usedPartitions * bytesPerPartition;
  }

  /** In place of the serialized writer, which takes execution memory and reports its spills. */
  final class Execution extends MemoryConsumer implements WriterMemory {
    private static final long STEP_BYTES = 1 << 20;

    private final TaskContext task;
    private long peakBytes;

    Execution(TaskContext task) {
      super(task.taskMemoryManager(), STEP_BYTES, MemoryMode.ON_HEAP);
      this.task = task;
    }

    @Override
    public boolean allows(long bytes, int usedPartitions) {
      if (bytes > BASE_BYTES + getUsed()) {
        acquireMemory(Math.max(STEP_BYTES, bytes - BASE_BYTES - getUsed()));
        peakBytes = Math.max(peakBytes, getUsed());
      }
      return bytes <= BASE_BYTES + getUsed();
    }

    /** The writer spills when it is refused. Like Spark's, it never does for another consumer. */
    @Override
    public long spill(long size, MemoryConsumer trigger) {
      return 0;
    }

    @Override
    public boolean isShared() {
      return true;
    }

    @Override
    public void spilled(long memoryBytes, long diskBytes) {
      freeMemory(Math.min(getUsed(), memoryBytes));
      task.taskMetrics().incMemoryBytesSpilled(memoryBytes);
      task.taskMetrics().incDiskBytesSpilled(diskBytes);
    }

    @Override
    public void close() {
      freeMemory(getUsed());
      task.taskMetrics().incPeakExecutionMemory(peakBytes);
    }
  }
}
