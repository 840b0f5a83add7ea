package io.rdmashuffle.fetch.buffer;

import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.DirectBuffers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Native memory that is not pinned, for blocks that found no room in the pool. Stock Spark holds
 * the same blocks in the same kind of memory, so a job that fits with it fits with this.
 */
final class NativeTarget extends TransferTarget {
  /** A disk thread writes each element, before its fill completes. */
  private final ByteBuffer[] copies;

  NativeTarget(BufferPool pool, PeerId peer, long length, int pieceBytes) {
    super(pool, peer, length, pieceBytes);
    copies = new ByteBuffer[pieces()];
  }

  @Override
  public CompletableFuture<?> fill(int piece, Read read) {
    return throughTransit(piece, read, arrived -> keep(piece, arrived));
  }

  private void keep(int piece, ByteBuffer arrived) {
    try {
      copies[piece] = DirectBuffers.allocate(arrived.remaining()).put(arrived).flip();
      pool.counters.add(Counter.BYTES_OVERFLOWED, lengthOf(piece));
    } catch (IOException e) {
      throw new NoRoomException(
          "This executor has no native memory for a fetched block. " + e.getMessage(), e);
    }
  }

  @Override
  public BatchBytes bytes(Runnable release) {
    return BatchBytes.inPieces(copies, pieceBytes, release);
  }

  @Override
  void discard() {
    pool.spillSpace
        .disk()
        .execute(() -> Arrays.stream(copies).filter(Objects::nonNull).forEach(DirectBuffers::free));
  }
}
