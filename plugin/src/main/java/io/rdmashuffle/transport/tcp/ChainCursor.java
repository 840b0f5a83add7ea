package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.ReadChain;
import java.nio.ByteBuffer;

/** A place in a chain's bytes, which only moves forward. */
final class ChainCursor {
  private final ReadChain chain;
  private int index;
  private int offset;

  ChainCursor(ReadChain chain) {
    this.chain = chain;
  }

  ChainCursor copy() {
    ChainCursor copy = new ChainCursor(chain);
    copy.index = index;
    copy.offset = offset;
    return copy;
  }

  boolean isAtEnd() {
    return index == chain.size();
  }

  /** The index of the current range. */
  int index() {
    return index;
  }

  int leftInRange() {
    return chain.length(index) - offset;
  }

  long remoteAddress() {
    return chain.remote(index).address() + chain.remoteOffset(index) + offset;
  }

  /** How many of the next {@code most} bytes, which must exist, are adjacent in local memory. */
  int adjacentBytes(int most) {
    int bytes = leftInRange();
    for (int i = index + 1; bytes < most && followsLocally(i); i++) {
      bytes += chain.length(i);
    }
    return Math.min(bytes, most);
  }

  private boolean followsLocally(int i) {
    return chain.local(i) == chain.local(i - 1)
        && chain.localOffset(i) == chain.localOffset(i - 1) + chain.length(i - 1);
  }

  /** A view of the local memory here. It is valid only until the operation ends. */
  ByteBuffer localMemory(int length) {
    return chain.local(index).sharedBuffer().slice(chain.localOffset(index) + offset, length);
  }

  /** Copies bytes to their places in local memory, and moves past them. */
  void scatter(ByteBuffer source, int sourceIndex, int length) {
    for (int done = 0; done < length; ) {
      int count = adjacentBytes(length - done);
      ByteBuffer target = chain.local(index).sharedBuffer();
      target.put(chain.localOffset(index) + offset, source, sourceIndex + done, count);
      advance(count);
      done += count;
    }
  }

  void advance(int bytes) {
    offset += bytes;
    while (!isAtEnd() && offset >= chain.length(index)) {
      offset -= chain.length(index++);
    }
  }
}
