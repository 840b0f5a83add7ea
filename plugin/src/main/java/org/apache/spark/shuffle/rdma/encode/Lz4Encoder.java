package org.apache.spark.shuffle.rdma.encode;

import java.io.IOException;
import java.io.OutputStream;
import java.util.BitSet;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Factory;
import org.apache.spark.shuffle.rdma.decode.Lz4Format;

/** Writes {@link Lz4Format}'s frames as Spark's codec would. */
final class Lz4Encoder implements FrameEncoder {
  private static final LZ4Compressor LZ4 = LZ4Factory.fastestInstance().fastCompressor();

  /** A noisy partition may turn compressible. A prime, since partitions often ask in turn. */
  private static final int REFUSALS_BETWEEN_TRIES = 61;

  private final int frameBytes;
  private final int sizeClass;

  /** The partitions whose latest frame was whole, and shrank by less than a 16th. */
  private final BitSet noisy = new BitSet();

  private int refusals;
  private byte[] frame = {};

  Lz4Encoder(int frameBytes) {
    this.frameBytes = frameBytes;
    this.sizeClass = Lz4Format.sizeClassOf(frameBytes);
  }

  /** The limits of lz4-java's stream. */
  static boolean allows(int frameBytes) {
    return frameBytes >= 64 && frameBytes <= 32 << 20;
  }

  @Override
  public int frameBytes() {
    return frameBytes;
  }

  @Override
  public int bypassBytesPerPartition() {
    return 2 * frameBytes;
  }

  @Override
  public boolean encodesEarly(int partition) {
    return !noisy.get(partition) || ++refusals % REFUSALS_BETWEEN_TRIES == 0;
  }

  @Override
  public void encode(int partition, byte[] bytes, int length, boolean last, OutputStream out)
      throws IOException {
    if (frame.length < Lz4Format.HEADER_BYTES + LZ4.maxCompressedLength(length)) {
      frame = new byte[Lz4Format.HEADER_BYTES + LZ4.maxCompressedLength(bytes.length)];
    }
    int compressedLength = LZ4.compress(bytes, 0, length, frame, Lz4Format.HEADER_BYTES);
    noisy.set(partition, length == frameBytes && compressedLength > length - length / 16);
    int checksum = Lz4Format.checksum(bytes, length);
    if (compressedLength < length) {
      Lz4Format.putHeader(
          frame, Lz4Format.COMPRESSED | sizeClass, compressedLength, length, checksum);
      out.write(frame, 0, Lz4Format.HEADER_BYTES + compressedLength);
    } else {
      Lz4Format.putHeader(frame, Lz4Format.STORED | sizeClass, length, length, checksum);
      out.write(frame, 0, Lz4Format.HEADER_BYTES);
      out.write(bytes, 0, length);
    }
    if (last) {
      // No reader needs it, but with it blocks have the sizes that adaptive execution expects.
      Lz4Format.putHeader(frame, Lz4Format.STORED | sizeClass, 0, 0, 0);
      out.write(frame, 0, Lz4Format.HEADER_BYTES);
    }
  }
}
