package io.rdmashuffle.transport.tcp;

import io.netty.channel.FileRegion;
import io.netty.util.AbstractReferenceCounted;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * All that one flush sends. As a {@link FileRegion} it is handed the socket whenever that has room,
 * so a slow peer holds no buffer: small pieces pass through the thread's one, in a single write,
 * and large ones go straight from their file or memory.
 */
final class SendBatch extends AbstractReferenceCounted implements FileRegion {
  /** From here on, saving a copy is worth a system call of its own. */
  static final int LARGE_BYTES = 32 << 10;

  private final ArrayDeque<OutgoingPiece> pieces = new ArrayDeque<>();
  private final ByteBuffer gathered;
  private long count;
  private long transferred;

  /** How much of the first piece is sent. */
  private int offset;

  private boolean socketFull;

  SendBatch(ByteBuffer scratch) {
    this.gathered = scratch;
  }

  void add(OutgoingPiece piece) {
    pieces.add(piece);
    count += piece.length;
  }

  @Override
  public long transferTo(WritableByteChannel socket, long position) throws IOException {
    if (socketFull) {
      // Netty waits for room only after a call that wrote nothing.
      socketFull = false;
      return 0;
    }
    // A callback's stray interrupt would close the next file that this thread reads, for everyone.
    Thread.interrupted();
    OutgoingPiece first = pieces.element();
    int offered = first.length - offset;
    int sent = offered >= LARGE_BYTES ? first.sendTo(socket, offset) : OutgoingPiece.MUST_COPY;
    if (sent == OutgoingPiece.MUST_COPY) {
      offered = gather();
      sent = socket.write(gathered);
    }
    socketFull = sent > 0 && sent < offered;
    advance(sent);
    return sent;
  }

  /** Copies pieces until the buffer is full or a large one is next. */
  private int gather() {
    gathered.clear();
    int from = offset;
    for (OutgoingPiece piece : pieces) {
      if (!gathered.hasRemaining() || (piece.length >= LARGE_BYTES && gathered.position() > 0)) {
        break;
      }
      piece.copyTo(gathered, from, Math.min(piece.length - from, gathered.remaining()));
      from = 0;
    }
    return gathered.flip().limit();
  }

  private void advance(int sent) {
    transferred += sent;
    offset += sent;
    while (!pieces.isEmpty() && offset >= pieces.element().length) {
      OutgoingPiece done = pieces.remove();
      offset -= done.length;
      done.onSent();
    }
  }

  @Override
  public long position() {
    return 0;
  }

  @Override
  public long count() {
    return count;
  }

  @Override
  public long transferred() {
    return transferred;
  }

  @Override
  @SuppressWarnings("deprecation")
  public long transfered() {
    return transferred;
  }

  @Override
  public SendBatch retain() {
    super.retain();
    return this;
  }

  @Override
  public SendBatch retain(int increment) {
    super.retain(increment);
    return this;
  }

  @Override
  public SendBatch touch() {
    return this;
  }

  @Override
  public SendBatch touch(@Nullable Object hint) {
    return this;
  }

  @Override
  protected void deallocate() {
    pieces.clear();
  }
}
