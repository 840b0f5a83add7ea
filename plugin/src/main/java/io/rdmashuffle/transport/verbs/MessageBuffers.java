package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One queue pair's pinned buffers for messages. For the device's thread. A message on the wire:
 *
 * <pre>
 * 0: length of the rest, big-endian | 4: bytes
 * </pre>
 */
final class MessageBuffers implements AutoCloseable {
  static final int RECEIVES = 6;
  static final int BUFFER_BYTES = 2048;
  static final int PREFIX_BYTES = Integer.BYTES;

  private final Memory memory;
  private final ByteBuffer bytes;
  private final long address;
  private final Transport.Registration registration;
  private final int sends;
  private int nextSend;

  MessageBuffers(ProtectionDomains.Domain domain, boolean outgoing) throws IOException {
    sends = sends(outgoing);
    memory = Memory.allocate(bytes(outgoing));
    bytes = memory.buffer();
    address = NativeHelpers.addressOf(bytes);
    try {
      registration = domain.registerPrivate(memory);
    } catch (IOException e) {
      memory.close();
      throw e;
    }
  }

  /** The side that READs needs more, since a message completes only after the READs before it. */
  static int sends(boolean outgoing) {
    return outgoing ? RECEIVES : 2;
  }

  static int bytes(boolean outgoing) {
    return (RECEIVES + sends(outgoing)) * BUFFER_BYTES;
  }

  int lkey() {
    return registration.lkey();
  }

  long receiveAddress(int buffer) {
    return address + (long) buffer * BUFFER_BYTES;
  }

  /** Frames a message in the next send buffer, which must be free, and returns its address. */
  long frame(byte[] message) {
    int start = (RECEIVES + nextSend) * BUFFER_BYTES;
    nextSend = (nextSend + 1) % sends;
    bytes.putInt(start, message.length).put(start + PREFIX_BYTES, message);
    return address + start;
  }

  /** A copy of a received message, or null if its prefix disagrees with what arrived. */
  @Nullable ByteBuffer unframe(int buffer, int byteLength) {
    int start = buffer * BUFFER_BYTES;
    int length = byteLength - PREFIX_BYTES;
    if (length < 0 || length > Connection.MAX_MESSAGE_BYTES || bytes.getInt(start) != length) {
      return null;
    }
    byte[] message = new byte[length];
    bytes.get(start + PREFIX_BYTES, message);
    return ByteBuffer.wrap(message);
  }

  /** Called once. */
  @Override
  public void close() {
    registration.close();
    memory.close();
  }
}
