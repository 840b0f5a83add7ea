package io.rdmashuffle.fetch.buffer;

import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.util.Counter;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** An array, for a small transfer that found no room in the pool. */
final class HeapTarget extends TransferTarget {
  private final ByteBuffer array;

  HeapTarget(BufferPool pool, PeerId peer, long length, int pieceBytes) {
    super(pool, peer, length, pieceBytes);
    array = ByteBuffer.allocate((int) length);
    pool.heapBytes += length;
  }

  @Override
  public CompletableFuture<?> fill(int piece, Read read) {
    return pool.transit.withBuffer(
        peer, lengthOf(piece), buffer -> read.into(buffer).thenRun(() -> keep(piece, buffer)));
  }

  private void keep(int piece, PoolBuffer buffer) {
    array.put(piece * pieceBytes, buffer.bytes(), 0, buffer.length());
    pool.counters.add(Counter.BYTES_COPIED_TO_HEAP, buffer.length());
  }

  @Override
  public BatchBytes bytes(Runnable release) {
    return BatchBytes.inPieces(new ByteBuffer[] {array}, array.capacity(), release);
  }

  @Override
  void discard() {
    pool.heapBytes -= length;
  }
}
