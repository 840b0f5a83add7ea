package org.apache.spark.shuffle.rdma.write;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.spark.io.CompressionCodec;
import org.jspecify.annotations.Nullable;

/** Makes each frame a whole stream of Spark's codec, or leaves it as it is if there is no codec. */
final class StreamEncoder implements FrameEncoder {
  /** The buffer that Spark's bypass writer has for each partition's file, by default. */
  static final int FILE_BUFFER_BYTES = 32 << 10;

  private final @Nullable CompressionCodec codec;
  private final ByteArrayOutputStream frame = new ByteArrayOutputStream();

  StreamEncoder(@Nullable CompressionCodec codec) {
    this.codec = codec;
  }

  @Override
  public int frameBytes() {
    return codec == null ? FILE_BUFFER_BYTES / 4 : 2 * FILE_BUFFER_BYTES;
  }

  @Override
  public int bypassBytesPerPartition() {
    return frameBytes() + FILE_BUFFER_BYTES;
  }

  @Override
  public byte[] encode(int partition, byte[] bytes, int length, boolean last) throws IOException {
    if (codec == null) {
      return Arrays.copyOf(bytes, length);
    }
    frame.reset();
    try (OutputStream out = codec.compressedOutputStream(frame)) {
      out.write(bytes, 0, length);
    }
    return frame.toByteArray();
  }
}
