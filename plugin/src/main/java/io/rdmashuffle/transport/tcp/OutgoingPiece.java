package io.rdmashuffle.transport.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/** A stretch of the outgoing stream, whose bytes are fetched only when the socket has room. */
abstract class OutgoingPiece {
  /** {@link #sendTo} has nothing better than a copy. */
  static final int MUST_COPY = -1;

  final int length;

  OutgoingPiece(int length) {
    this.length = length;
  }

  /** The whole array, which must not change. */
  static OutgoingPiece of(byte[] bytes) {
    return of(bytes, () -> {});
  }

  static OutgoingPiece of(byte[] bytes, Runnable onSent) {
    return new OutgoingPiece(bytes.length) {
      @Override
      void copyTo(ByteBuffer out, int offset, int count) {
        out.put(bytes, offset, count);
      }

      @Override
      void onSent() {
        onSent.run();
      }
    };
  }

  /** Appends exactly {@code count} bytes. What the socket did not take is asked for again. */
  abstract void copyTo(ByteBuffer out, int offset, int count);

  /** Writes from the offset on without a copy, and returns how much, or {@link #MUST_COPY}. */
  int sendTo(WritableByteChannel socket, int offset) throws IOException {
    return MUST_COPY;
  }

  /** The socket has taken the last byte. */
  void onSent() {}
}
