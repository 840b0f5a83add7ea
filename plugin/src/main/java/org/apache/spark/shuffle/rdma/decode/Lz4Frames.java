package org.apache.spark.shuffle.rdma.decode;

import io.rdmashuffle.block.BatchStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import org.jspecify.annotations.Nullable;

/**
 * Decompresses {@link Lz4Format}'s frames straight from a batch's memory into one reused array. It
 * checks all that lz4-java's stream checks, and also refuses a header that is cut short.
 */
final class Lz4Frames implements DecodedChunks {
  private static final LZ4SafeDecompressor LZ4 = LZ4Factory.fastestInstance().safeDecompressor();

  /** One byte of lz4 stands for no more than this many. */
  private static final int MAX_EXPANSION = 255;

  private final ByteBuffer header =
      ByteBuffer.allocate(Lz4Format.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private ByteBuffer decoded = ByteBuffer.allocate(0);

  /** For a frame that is encrypted, or does not lie in one piece of the batch. */
  private ByteBuffer gathered = decoded;

  private @Nullable BatchStream raw;
  private InputStream plain = InputStream.nullInputStream();

  /**
   * Turns to another range of raw bytes.
   *
   * @param decrypted that range itself, or a stream that decrypts it and does not read ahead
   */
  Lz4Frames from(BatchStream next, InputStream decrypted) {
    raw = next;
    plain = decrypted;
    return this;
  }

  @Override
  public byte[] array() {
    return decoded.array();
  }

  @Override
  public int nextChunk() throws IOException {
    BatchStream in = raw;
    int length = 0;
    while (length == 0 && in != null && in.remaining() > 0) {
      length = decodeFrame(in);
    }
    return length;
  }

  private int decodeFrame(BatchStream in) throws IOException {
    require(
        plain.read(header.array(), 0, Lz4Format.HEADER_BYTES) == Lz4Format.HEADER_BYTES,
        "it ends inside a header");
    require(header.getLong(0) == Lz4Format.MAGIC, "a frame does not start as lz4's do");
    int token = Byte.toUnsignedInt(header.get(Lz4Format.TOKEN_AT));
    int method = token & 0xf0;
    int storedLength = header.getInt(Lz4Format.STORED_LENGTH_AT);
    int length = header.getInt(Lz4Format.LENGTH_AT);
    int checksum = header.getInt(Lz4Format.CHECKSUM_AT);
    require(
        method == Lz4Format.STORED || method == Lz4Format.COMPRESSED,
        "a frame's method is unknown");
    boolean possible =
        length >= 0
            && length <= 1 << (Lz4Format.LEAST_SIZE_BITS + (token & 0x0f))
            && storedLength >= 0
            && (length == 0) == (storedLength == 0)
            && (method == Lz4Format.STORED
                ? length == storedLength
                : length <= (long) storedLength * MAX_EXPANSION && storedLength <= 2 * length + 16);
    require(possible, "a frame's lengths are impossible");
    require(storedLength <= in.remaining(), "it ends inside a frame");
    if (length == 0) {
      require(checksum == 0, "an empty frame has a checksum");
      return 0;
    }
    decoded = withRoom(decoded, length);
    if (method == Lz4Format.STORED) {
      plain.readNBytes(decoded.array(), 0, length);
    } else if (!plain.equals(in)
        || !in.viewNext(storedLength, view -> decompress(view, storedLength, length))) {
      gathered = withRoom(gathered, storedLength);
      plain.readNBytes(gathered.array(), gathered.arrayOffset(), storedLength);
      decompress(gathered, storedLength, length);
    }
    require(
        Lz4Format.checksum(decoded.array(), length) == checksum,
        "a frame differs from its checksum");
    return length;
  }

  private void decompress(ByteBuffer stored, int storedLength, int length) throws IOException {
    try {
      require(
          LZ4.decompress(stored, 0, storedLength, decoded, 0, length) == length,
          "a frame is shorter than it claims");
    } catch (LZ4Exception e) {
      throw new IOException("The lz4 stream is corrupted: " + e.getMessage(), e);
    }
  }

  /** Memory follows the frames, since a task can leave thousands of readers unfinished. */
  private static ByteBuffer withRoom(ByteBuffer buffer, int bytes) {
    return buffer.capacity() >= bytes
        ? buffer
        : ByteBuffer.allocate(Integer.highestOneBit(2 * bytes - 1));
  }

  private static void require(boolean holds, String otherwise) throws IOException {
    if (!holds) {
      throw new IOException("The lz4 stream is corrupted: " + otherwise);
    }
  }
}
