package org.apache.spark.shuffle.rdma.read;

import io.rdmashuffle.block.BatchHolders;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockSource;
import java.lang.ref.WeakReference;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.rdma.decode.BlockDecoder;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * What one reader gives back after its last record, or when its task ends. A task that coalesces
 * can abandon thousands of readers, and keeps each one's holdings to its end, so they reach nothing
 * that the garbage collector could free. One thread reads, and any thread may close them.
 */
final class ReaderHoldings implements TaskCompletionListener, AutoCloseable {
  /** An abandoned decoder is left to the garbage collector, as Spark leaves its own. */
  private final WeakReference<BlockDecoder> decoder;

  private volatile @Nullable BlockSource fetch;
  private volatile @Nullable BatchHolders batch;
  private volatile boolean closed;

  ReaderHoldings(BlockDecoder decoder, @Nullable BlockSource fetch) {
    this.decoder = new WeakReference<>(decoder);
    this.fetch = fetch;
  }

  /** Takes over the next batch. The one before must have been closed. */
  void hold(BlockBatch next) {
    batch = next.holders;
    if (closed) {
      next.close();
    }
  }

  void closeBatch() {
    BlockDecoder inUse = decoder.get();
    if (inUse != null) {
      inUse.endRange();
    }
    BatchHolders open = batch;
    if (open != null) {
      open.close();
    }
  }

  boolean areClosed() {
    return closed;
  }

  @Override
  public void onTaskCompletion(TaskContext ended) {
    close();
  }

  @Override
  public void close() {
    closed = true;
    BlockSource running = fetch;
    fetch = null;
    if (running != null) {
      running.close();
    }
    closeBatch();
    batch = null;
    BlockDecoder inUse = decoder.get();
    if (inUse != null) {
      inUse.close();
    }
  }
}
