package org.apache.spark.shuffle.rdma.write;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.util.Arrays;

/** Writes whole zstd frames with one context, where Spark's streams need one for each partition. */
final class ZstdEncoder implements FrameEncoder {
  /** zstd's own largest block. Shorter frames would compress worse than Spark's streams. */
  private static final int FRAME_BYTES = 128 << 10;

  private final ZstdCompressCtx context = new ZstdCompressCtx();
  private byte[] compressed = {};

  ZstdEncoder(int level) {
    context.setLevel(level);
  }

  @Override
  public int frameBytes() {
    return FRAME_BYTES;
  }

  @Override
  public int bypassBytesPerPartition() {
    return FRAME_BYTES + 2 * StreamEncoder.FILE_BUFFER_BYTES;
  }

  @Override
  public byte[] encode(int partition, byte[] bytes, int length) {
    if (compressed.length < Zstd.compressBound(length)) {
      compressed = new byte[(int) Zstd.compressBound(Math.min(FRAME_BYTES, 2 * length))];
    }
    return Arrays.copyOf(
        compressed, context.compressByteArray(compressed, 0, compressed.length, bytes, 0, length));
  }

  @Override
  public void close() {
    context.close();
  }
}
