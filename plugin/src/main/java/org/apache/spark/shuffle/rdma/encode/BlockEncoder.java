package org.apache.spark.shuffle.rdma.encode;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;
import java.util.zip.Checksum;
import org.apache.spark.shuffle.rdma.cipher.BlockEncryptor;
import org.jspecify.annotations.Nullable;

/**
 * Turns one map task's serialized bytes into those of its data file: it compresses, encrypts, and
 * keeps each block's length and checksum. For one thread.
 */
public final class BlockEncoder implements AutoCloseable {
  public final FrameEncoder codec;

  private final @Nullable BlockEncryptor cipher;
  private final long[] lengths;
  private final Checksum[] checksums;
  private final OutputStream counted = new SinkStream(this::count);
  private final OutputStream compressed;
  private int partition;
  private OutputStream target = OutputStream.nullOutputStream();

  /** Takes over the codec and the cipher. {@code checksums} is empty if none is kept. */
  public BlockEncoder(
      int partitions, FrameEncoder codec, @Nullable BlockEncryptor cipher, Checksum[] checksums) {
    this.codec = codec;
    this.cipher = cipher;
    this.lengths = new long[partitions];
    this.checksums = checksums;
    this.compressed =
        cipher == null
            ? counted
            : new SinkStream(
                (bytes, offset, length) -> cipher.write(partition, bytes, offset, length, counted));
  }

  /** As {@link FrameEncoder#encode}. What it writes must reach the file whole and in this order. */
  public void encode(int of, byte[] frame, int length, boolean last, OutputStream to)
      throws IOException {
    partition = of;
    target = to;
    codec.encode(of, frame, length, last, compressed);
  }

  private void count(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    lengths[partition] += length;
    if (checksums.length > 0) {
      checksums[partition].update(bytes, offset, length);
    }
    target.write(bytes, offset, length);
  }

  public int partitions() {
    return lengths.length;
  }

  /** Final after the last frame, as the checksums are. */
  public long[] lengths() {
    return lengths;
  }

  public long[] checksums() {
    return Arrays.stream(checksums).mapToLong(Checksum::getValue).toArray();
  }

  @Override
  public void close() throws IOException {
    try (cipher) {
      codec.close();
    }
  }
}
