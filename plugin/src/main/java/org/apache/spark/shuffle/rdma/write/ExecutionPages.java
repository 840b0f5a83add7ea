package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.memory.MemoryAllocator;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * In place of the serialized writer: Spark's own pages of execution memory, on or off the heap. The
 * writing thread makes it. Other threads of the task may ask it to spill, and are refused.
 */
final class ExecutionPages extends MemoryConsumer implements PageSource {
  private static final long MAX_PAGE_BYTES = 64 << 20;

  /**
   * What a writer may hold beside its charge, if the task has no execution memory left. Spark's
   * writer has as much in buffers that it never charges.
   */
  private static final long LAST_RESORT_BYTES = 2 << 20;

  private final TaskContext task;
  private final TaskMemoryManager manager;
  private final long forceSpillBytes;
  private final Thread writingThread = Thread.currentThread();
  private Spiller writer = () -> {};
  private boolean taking;

  /** Empty pages that stay charged through a spill for another consumer, and how much more may. */
  private final ArrayDeque<MemoryBlock> kept = new ArrayDeque<>(0);

  private long mayKeepBytes;
  private final AtomicLong chargedBytes = new AtomicLong();
  private long heldBytes;
  private long peakBytes;

  ExecutionPages(TaskContext task, long forceSpillBytes) {
    super(
        task.taskMemoryManager(),
        task.taskMemoryManager().pageSizeBytes(),
        task.taskMemoryManager().getTungstenMemoryMode());
    this.task = task;
    this.manager = task.taskMemoryManager();
    this.forceSpillBytes = forceSpillBytes;
  }

  @Override
  public long largestPageBytes() {
    return Long.highestOneBit(
        Math.min(MAX_PAGE_BYTES, manager.pageSizeBytes() + Platform.LONG_ARRAY_OFFSET));
  }

  @Override
  public long boundBytes(int usedPartitions) {
    return forceSpillBytes;
  }

  @Override
  public @Nullable MemoryBlock take(long bytes) {
    if (!kept.isEmpty()) {
      return kept.remove();
    }
    MemoryBlock page;
    taking = true;
    try {
      // The inherited method would treat a refusal as an error, and log all of the task's memory.
      page = manager.allocatePage(bytes, this);
    } finally {
      taking = false;
    }
    if (page != null && page.size() < Slots.MAX_SLOT_BYTES) {
      manager.freePage(page, this);
      page = null;
    }
    if (page != null) {
      peakBytes = Math.max(peakBytes, chargedBytes.addAndGet(page.size()));
    } else if (heldBytes + bytes <= LAST_RESORT_BYTES) {
      page = MemoryAllocator.HEAP.allocate(bytes);
    }
    heldBytes += page == null ? 0 : page.size();
    return page;
  }

  @Override
  public void free(MemoryBlock page) {
    if (page.size() <= mayKeepBytes) {
      mayKeepBytes -= page.size();
      kept.add(page);
      return;
    }
    heldBytes -= page.size();
    if (page.pageNumber == MemoryBlock.NO_PAGE_NUMBER) {
      MemoryAllocator.HEAP.free(page);
    } else {
      chargedBytes.addAndGet(-page.size());
      manager.freePage(page, this);
    }
  }

  @Override
  public long getUsed() {
    return chargedBytes.get();
  }

  @Override
  public boolean isShared() {
    return true;
  }

  @Override
  public void whenOthersNeedMemory(Spiller spiller) {
    writer = spiller;
  }

  /**
   * Spark's writer never spills for another consumer. Ours must: its bytes are compressed, so it
   * may still hold memory that Spark's would have given up by now. It keeps the one page's worth
   * that Spark's always has, since the other consumer may never give any back.
   */
  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    long before = getUsed();
    if (!Thread.currentThread().equals(writingThread)
        || taking
        || before <= manager.pageSizeBytes()) {
      return 0;
    }
    mayKeepBytes = manager.pageSizeBytes() - kept.stream().mapToLong(MemoryBlock::size).sum();
    try {
      writer.spillAll();
    } finally {
      mayKeepBytes = 0;
    }
    return before - getUsed();
  }

  @Override
  public void spilled(long memoryBytes, long diskBytes) {
    task.taskMetrics().incMemoryBytesSpilled(memoryBytes);
    task.taskMetrics().incDiskBytesSpilled(diskBytes);
  }

  @Override
  public void close() {
    while (!kept.isEmpty()) {
      free(kept.remove());
    }
    // The task's memory manager remembers this consumer until the task ends.
    writer = () -> {};
    task.taskMetrics().incPeakExecutionMemory(peakBytes);
  }
}
