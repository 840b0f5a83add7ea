package org.apache.spark.shuffle.rdma.encode;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.LZFCompressionCodec;
import org.jspecify.annotations.Nullable;

/** Makes each frame a whole stream of Spark's codec, or leaves it as it is if there is no codec. */
record StreamEncoder(@Nullable CompressionCodec codec) implements FrameEncoder {
  /** Neither snappy nor lzf looks further back than this. */
  private static final int WINDOW_BYTES = 64 << 10;

  /** An lzf chunk holds one byte less. */
  @Override
  public int frameBytes() {
    return codec instanceof LZFCompressionCodec ? WINDOW_BYTES - 1 : WINDOW_BYTES;
  }

  @Override
  public int bypassBytesPerPartition() {
    return codec == null ? 0 : WINDOW_BYTES;
  }

  @Override
  public boolean encodesEarly(int partition) {
    return codec != null;
  }

  @Override
  public void encode(int partition, byte[] bytes, int length, boolean last, OutputStream out)
      throws IOException {
    try (OutputStream stream = codec == null ? out : codec.compressedOutputStream(out)) {
      stream.write(bytes, 0, length);
    }
  }
}
