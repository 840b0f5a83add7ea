package org.apache.spark.shuffle.rdma;

import io.rdmashuffle.fetch.BlockPath;
import io.rdmashuffle.fetch.FetchStats;
import java.util.function.LongConsumer;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;

/**
 * Learns from the metrics that Spark's own code reports what it moved. No proxy: rows pass here.
 */
final class CountingReporter implements ShuffleReadMetricsReporter {
  private final ShuffleReadMetricsReporter task;
  private final FetchStats stats;
  private final LongConsumer onRemoteBlocks;

  CountingReporter(ShuffleReadMetricsReporter task, FetchStats stats, LongConsumer onRemoteBlocks) {
    this.task = task;
    this.stats = stats;
    this.onRemoteBlocks = onRemoteBlocks;
  }

  @Override
  public void incRemoteBlocksFetched(long amount) {
    task.incRemoteBlocksFetched(amount);
    stats.addDelivered(BlockPath.FALLBACK, amount, 0);
    onRemoteBlocks.accept(amount);
  }

  @Override
  public void incRemoteBytesRead(long amount) {
    task.incRemoteBytesRead(amount);
    stats.addDelivered(BlockPath.FALLBACK, 0, amount);
  }

  @Override
  public void incLocalBlocksFetched(long amount) {
    task.incLocalBlocksFetched(amount);
    stats.addDelivered(BlockPath.LOCAL, amount, 0);
  }

  @Override
  public void incLocalBytesRead(long amount) {
    task.incLocalBytesRead(amount);
    stats.addDelivered(BlockPath.LOCAL, 0, amount);
  }

  @Override
  public void incRemoteBytesReadToDisk(long amount) {
    task.incRemoteBytesReadToDisk(amount);
  }

  @Override
  public void incFetchWaitTime(long amount) {
    task.incFetchWaitTime(amount);
  }

  @Override
  public void incRecordsRead(long amount) {
    task.incRecordsRead(amount);
  }

  @Override
  public void incCorruptMergedBlockChunks(long amount) {
    task.incCorruptMergedBlockChunks(amount);
  }

  @Override
  public void incMergedFetchFallbackCount(long amount) {
    task.incMergedFetchFallbackCount(amount);
  }

  @Override
  public void incRemoteMergedBlocksFetched(long amount) {
    task.incRemoteMergedBlocksFetched(amount);
  }

  @Override
  public void incLocalMergedBlocksFetched(long amount) {
    task.incLocalMergedBlocksFetched(amount);
  }

  @Override
  public void incRemoteMergedChunksFetched(long amount) {
    task.incRemoteMergedChunksFetched(amount);
  }

  @Override
  public void incLocalMergedChunksFetched(long amount) {
    task.incLocalMergedChunksFetched(amount);
  }

  @Override
  public void incRemoteMergedBytesRead(long amount) {
    task.incRemoteMergedBytesRead(amount);
  }

  @Override
  public void incLocalMergedBytesRead(long amount) {
    task.incLocalMergedBytesRead(amount);
  }

  @Override
  public void incRemoteReqsDuration(long amount) {
    task.incRemoteReqsDuration(amount);
  }

  @Override
  public void incRemoteMergedReqsDuration(long amount) {
    task.incRemoteMergedReqsDuration(amount);
  }
}
