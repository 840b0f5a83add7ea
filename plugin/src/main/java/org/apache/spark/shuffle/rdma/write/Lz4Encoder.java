package org.apache.spark.shuffle.rdma.write;

import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Factory;
import org.apache.spark.shuffle.rdma.decode.Lz4Format;

/**
 * Writes {@link Lz4Format}'s frames. While a partition's frames do not shrink, it tries to compress
 * ever fewer of them, down to one in sixteen, and stores the others as they are.
 */
final class Lz4Encoder implements FrameEncoder {
  private static final LZ4Compressor LZ4 = LZ4Factory.fastestInstance().fastCompressor();
  private static final int MAX_UNTRIED_FRAMES = 15;

  private final int frameBytes;
  private final int sizeClass;

  /**
   * By partition: how many frames go untried after the latest try, and how many of them are left.
   */
  private final byte[] pause;

  private final byte[] pauseLeft;
  private byte[] compressed = {};

  Lz4Encoder(int frameBytes, int partitions) {
    this.frameBytes = frameBytes;
    this.sizeClass = Lz4Format.sizeClassOf(frameBytes);
    this.pause = new byte[partitions];
    this.pauseLeft = new byte[partitions];
  }

  @Override
  public int frameBytes() {
    return frameBytes;
  }

  @Override
  public int bypassBytesPerPartition() {
    return 2 * frameBytes + StreamEncoder.FILE_BUFFER_BYTES;
  }

  @Override
  public byte[] encode(int partition, byte[] bytes, int length, boolean last) {
    int storedLength = Math.min(length, tryToCompress(partition, bytes, length));
    boolean shrank = storedLength < length;
    byte[] frame = new byte[Lz4Format.HEADER_BYTES + storedLength];
    System.arraycopy(shrank ? compressed : bytes, 0, frame, Lz4Format.HEADER_BYTES, storedLength);
    int method = shrank ? Lz4Format.COMPRESSED : Lz4Format.STORED;
    Lz4Format.putHeader(
        frame, method | sizeClass, storedLength, length, Lz4Format.checksum(bytes, length));
    return frame;
  }

  /** Returns the compressed length, which is the length itself for a frame that goes untried. */
  private int tryToCompress(int partition, byte[] bytes, int length) {
    if (pauseLeft[partition] > 0) {
      pauseLeft[partition]--;
      return length;
    }
    if (compressed.length < LZ4.maxCompressedLength(length)) {
      compressed = new byte[LZ4.maxCompressedLength(Math.min(frameBytes, 2 * length))];
    }
    int compressedLength = LZ4.compress(bytes, 0, length, compressed, 0);
    // A short frame says little about the data, and pausing for a small gain would cost disk.
    boolean inVain = length == frameBytes && compressedLength > length - length / 50;
    pause[partition] = (byte) (inVain ? Math.min(2 * pause[partition] + 1, MAX_UNTRIED_FRAMES) : 0);
    pauseLeft[partition] = pause[partition];
    return compressedLength;
  }

  /** No reader needs it, but with it blocks have the sizes that adaptive execution expects. */
  @Override
  public byte[] endMark(int partition) {
    byte[] frame = new byte[Lz4Format.HEADER_BYTES];
    Lz4Format.putHeader(frame, Lz4Format.STORED | sizeClass, 0, 0, 0);
    return frame;
  }
}
