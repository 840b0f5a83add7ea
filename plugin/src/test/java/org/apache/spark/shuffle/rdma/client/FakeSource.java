package org.apache.spark.shuffle.rdma.client;

import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.BlockSource;
import java.io.IOException;
import java.util.ArrayDeque;

/** Yields the results that a test adds, when it adds them. For one thread. */
final class FakeSource implements BlockSource {
  private final ArrayDeque<BlockResult> ready = new ArrayDeque<>();
  private int blocksToCome;
  private Runnable waiting;
  private IOException failure;
  boolean closed;

  FakeSource(int blocks) {
    blocksToCome = blocks;
  }

  void add(BlockResult result) {
    ready.add(result);
    wake();
  }

  void fail(IOException cause) {
    failure = cause;
    wake();
  }

  private void wake() {
    Runnable action = waiting;
    waiting = null;
    if (action != null) {
      action.run();
    }
  }

  @Override
  public void whenReady(Runnable action) {
    waiting = action;
    if (!ready.isEmpty()) {
      wake();
    }
  }

  @Override
  public boolean hasNext() {
    return blocksToCome > 0;
  }

  @Override
  public BlockResult poll() throws IOException {
    if (failure != null) {
      throw failure;
    }
    BlockResult result = ready.poll();
    blocksToCome -= result == null ? 0 : result.blocks().size();
    return result;
  }

  @Override
  public BlockResult take() {
    throw new AssertionError("The client must never wait for a block");
  }

  @Override
  public void close() {
    closed = true;
  }
}
