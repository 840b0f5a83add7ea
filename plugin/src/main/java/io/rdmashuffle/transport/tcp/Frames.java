package io.rdmashuffle.transport.tcp;

import java.nio.ByteBuffer;

/**
 * What follows the handshake, big-endian. A frame is a type byte, an int and a body.
 *
 * <pre>
 * type    the int       body
 * READ    ranges        that many ranges
 * WRITE   1             one range, then its bytes
 * SEND    length        the message
 * DATA    length        the bytes of all ranges of the oldest unanswered READ
 * STATUS  a Status      none
 *
 * range: 0: key | 4: length | 8: address
 * </pre>
 *
 * <p>Each READ, WRITE and SEND gets one STATUS, in order. DATA counts only once its STATUS is
 * {@code DONE}, which says that every byte left its region while that was registered. An owner that
 * loses a region midway fills the frame with zeroes, which no frame starts with.
 */
final class Frames {
  static final byte READ = 1;
  static final byte WRITE = 2;
  static final byte SEND = 3;
  static final byte DATA = 4;
  static final byte STATUS = 5;

  static final int HEADER_BYTES = 5;
  static final int RANGE_BYTES = 16;
  static final int MAX_RANGES = 512;

  /** For all ranges of one request. */
  static final int MAX_PAYLOAD_BYTES = 8 << 20;

  /** The most that a side's unanswered requests may {@link #cost}. It bounds the peer's queue. */
  static final int WINDOW = 4096;

  private static final int LEAST_COST = 32;

  /** How a request ended. The order is the wire format. */
  enum Status {
    DONE,
    REFUSED,
    UNREADABLE
  }

  private Frames() {}

  static int cost(int ranges) {
    return Math.max(LEAST_COST, ranges);
  }

  /** A frame with its header written and room for its body. */
  static ByteBuffer start(byte type, int value, int bodyBytes) {
    return ByteBuffer.allocate(HEADER_BYTES + bodyBytes).put(type).putInt(value);
  }

  /** What has been put into the frame. */
  static byte[] finish(ByteBuffer frame) {
    byte[] bytes = new byte[frame.position()];
    frame.get(0, bytes);
    return bytes;
  }

  static ByteBuffer putRange(ByteBuffer frame, int key, long address, int length) {
    return frame.putInt(key).putInt(length).putLong(address);
  }

  static int key(ByteBuffer ranges, int index) {
    return ranges.getInt(index * RANGE_BYTES);
  }

  static int length(ByteBuffer ranges, int index) {
    return ranges.getInt(index * RANGE_BYTES + 4);
  }

  static long address(ByteBuffer ranges, int index) {
    return ranges.getLong(index * RANGE_BYTES + 8);
  }
}
