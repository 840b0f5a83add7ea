package io.rdmashuffle.fetch.buffer;

import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.PeerId;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Buffers of the pool, which the task decodes from. */
final class LentTarget extends TransferTarget {
  private final List<PoolBuffer> buffers = new ArrayList<>(1);

  private LentTarget(BufferPool pool, PeerId peer, long length, int pieceBytes) {
    super(pool, peer, length, pieceBytes);
  }

  /** Null if the pool cannot lend all of it now. */
  static @Nullable LentTarget tryTake(BufferPool pool, PeerId peer, long length, int pieceBytes) {
    LentTarget target = new LentTarget(pool, peer, length, pieceBytes);
    for (int piece = 0; piece < target.pieces(); piece++) {
      PoolBuffer buffer = pool.lent.take(target.lengthOf(piece));
      if (buffer == null) {
        target.discard();
        return null;
      }
      target.buffers.add(buffer);
    }
    return target;
  }

  @Override
  public CompletableFuture<?> fill(int piece, Read read) {
    return read.into(buffers.get(piece));
  }

  @Override
  public BatchBytes bytes(Runnable release) {
    ByteBuffer[] pieces = new ByteBuffer[buffers.size()];
    Arrays.setAll(pieces, piece -> buffers.get(piece).bytes());
    return BatchBytes.inPieces(pieces, pieceBytes, release);
  }

  @Override
  void discard() {
    buffers.forEach(pool.lent::give);
  }
}
