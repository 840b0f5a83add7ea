package org.apache.spark.shuffle.rdma.decode;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * The frames of lz4-java's block streams, which Spark's lz4 codec writes. Little-endian.
 *
 * <pre>
 * 0: "LZ4Block" | 8: method and size class | 9: stored length | 13: length | 17: checksum | 21: data
 * </pre>
 *
 * <p>A frame of size class n holds at most 2^(10 + n) bytes. An empty frame ends a stream, and
 * another stream may follow.
 */
public final class Lz4Format {
  public static final int HEADER_BYTES = 21;
  public static final int STORED = 0x10;
  public static final int COMPRESSED = 0x20;

  static final long MAGIC = 0x6b636f6c42345a4cL;
  static final int TOKEN_AT = 8;
  static final int STORED_LENGTH_AT = 9;
  static final int LENGTH_AT = 13;
  static final int CHECKSUM_AT = 17;
  static final int LEAST_SIZE_BITS = 10;

  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();
  private static final int SEED = 0x9747b28c;

  private Lz4Format() {}

  /** Of the decoded bytes. lz4-java keeps only 28 bits. */
  public static int checksum(byte[] bytes, int length) {
    return HASH.hash(bytes, 0, length, SEED) & 0x0fffffff;
  }

  public static int sizeClassOf(int frameBytes) {
    return Math.max(
        0, Integer.SIZE - Integer.numberOfLeadingZeros(frameBytes - 1) - LEAST_SIZE_BITS);
  }

  public static void putHeader(
      byte[] frame, int token, int storedLength, int length, int checksum) {
    ByteBuffer.wrap(frame)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(MAGIC)
        .put((byte) token)
        .putInt(storedLength)
        .putInt(length)
        .putInt(checksum);
  }
}
