package org.apache.spark.shuffle.rdma.client;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.counters.CounterSink;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;

/** Counts what Spark's own client brings, and passes it on. */
record FallbackListener(BlockFetchingListener listener, CounterSink counters, boolean toDisk)
    implements BlockFetchingListener {
  @Override
  public void onBlockFetchSuccess(String name, ManagedBuffer bytes) {
    new Arrival(BlockPath.FALLBACK, null, false, toDisk, 0).count(counters, 1, 0, bytes.size());
    listener.onBlockFetchSuccess(name, bytes);
  }

  @Override
  public void onBlockFetchFailure(String name, Throwable cause) {
    listener.onBlockFetchFailure(name, cause);
  }
}
