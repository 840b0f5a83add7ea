package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.tcp.Frames.Status;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a stream into {@link Frames}, however it arrives, and checks each count and length. It knows
 * no socket, keeps no reference to its input and holds at most one body. For one thread.
 */
final class FrameDecoder {
  private static final Status[] STATUSES = Status.values();

  /** Hears the frames. */
  interface Sink {
    /** Each range has a positive length, and {@code bytes} is their sum. */
    void onRead(ByteBuffer ranges, int count, int bytes) throws ProtocolException;

    /** A payload of this length follows. */
    void onWrite(int key, long address, int length) throws ProtocolException;

    /** The buffer is the sink's to keep. */
    void onMessage(ByteBuffer message) throws ProtocolException;

    /** A payload of this length follows. */
    void onData(int length) throws ProtocolException;

    /** The payload's next bytes, which are valid only during the call. */
    void onPayload(ByteBuffer source, int index, int length);

    void onStatus(Status status) throws ProtocolException;
  }

  private final Sink sink;
  private final ByteBuffer header = ByteBuffer.allocate(Frames.HEADER_BYTES);
  private @Nullable ByteBuffer body;
  private byte type;
  private int payloadLeft;
  private boolean stopped;

  FrameDecoder(Sink sink) {
    this.sink = sink;
  }

  /** Takes all remaining bytes. After an exception the stream is beyond repair. */
  void feed(ByteBuffer in) throws ProtocolException {
    while (in.hasRemaining() && !stopped) {
      ByteBuffer partial = body;
      if (payloadLeft > 0) {
        int length = Math.min(payloadLeft, in.remaining());
        payloadLeft -= length;
        sink.onPayload(in, in.position(), length);
        in.position(in.position() + length);
      } else if (partial == null) {
        if (fill(header, in)) {
          header.clear();
          type = header.get(0);
          onHeader(header.getInt(1));
        }
      } else if (fill(partial, in)) {
        body = null;
        onBody(partial.flip());
      }
    }
  }

  /** Counts payload that went from the socket straight to its place. */
  void skipPayload(int length) {
    payloadLeft -= length;
  }

  /** Ignores all further input. The sink may call this. */
  void stop() {
    stopped = true;
  }

  /** Whether a message has begun and not ended. */
  boolean isInMessage() {
    return body != null && type == Frames.SEND;
  }

  private static boolean fill(ByteBuffer part, ByteBuffer in) {
    int length = Math.min(part.remaining(), in.remaining());
    part.put(part.position(), in, in.position(), length);
    in.position(in.position() + length);
    return !part.position(part.position() + length).hasRemaining();
  }

  private void onHeader(int value) throws ProtocolException {
    switch (type) {
      case Frames.READ ->
          expectBody(within("a READ's count", value, 1, Frames.MAX_RANGES) * Frames.RANGE_BYTES);
      case Frames.WRITE -> expectBody(within("a WRITE's count", value, 1, 1) * Frames.RANGE_BYTES);
      case Frames.SEND ->
          expectBody(within("a message's length", value, 0, Connection.MAX_MESSAGE_BYTES));
      case Frames.DATA -> {
        payloadLeft = payloadLength(value);
        sink.onData(value);
      }
      case Frames.STATUS ->
          sink.onStatus(STATUSES[within("a status", value, 0, STATUSES.length - 1)]);
      default -> throw new ProtocolException("no frame has type " + type);
    }
  }

  private void expectBody(int length) throws ProtocolException {
    if (length == 0) {
      onBody(ByteBuffer.allocate(0));
    } else {
      body = ByteBuffer.allocate(length);
    }
  }

  private void onBody(ByteBuffer whole) throws ProtocolException {
    if (type == Frames.SEND) {
      sink.onMessage(whole);
      return;
    }
    int count = whole.limit() / Frames.RANGE_BYTES;
    int bytes = 0;
    for (int i = 0; i < count; i++) {
      bytes = payloadLength(bytes + payloadLength(Frames.length(whole, i)));
    }
    if (type == Frames.READ) {
      sink.onRead(whole, count, bytes);
    } else {
      payloadLeft = bytes;
      sink.onWrite(Frames.key(whole, 0), Frames.address(whole, 0), bytes);
    }
  }

  private static int payloadLength(int value) throws ProtocolException {
    return within("a payload's length", value, 1, Frames.MAX_PAYLOAD_BYTES);
  }

  private static int within(String name, int value, int least, int most) throws ProtocolException {
    if (value < least || value > most) {
      throw new ProtocolException(
          "%s must be from %s to %s, not %s".formatted(name, least, most, value));
    }
    return value;
  }
}
