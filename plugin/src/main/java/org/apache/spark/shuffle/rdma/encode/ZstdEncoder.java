package org.apache.spark.shuffle.rdma.encode;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.ZStdCompressionCodec;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/**
 * zstd finds repeats far back, so a partition that was cut into frames could take many times the
 * disk. Each partition therefore goes through one of Spark's streams, as it would in Spark's
 * writer. A stream is dear to start, and a partition that fits one frame needs none.
 */
final class ZstdEncoder implements FrameEncoder {
  private static final int FRAME_BYTES = 32 << 10;

  private final CompressionCodec codec;
  private final boolean streamsStayOpen;
  private final @Nullable ZstdCompressCtx oneShot;
  private final Map<Integer, OutputStream> streams = new HashMap<>();

  /** The streams write here, where nothing can fail, so that closing always frees their memory. */
  private final ByteArrayOutputStream produced = new ByteArrayOutputStream();

  private byte[] compressed = {};

  /**
   * @param streamsStayOpen for few partitions. Otherwise the bytes wait uncompressed, and one
   *     stream at a time compresses them on their way to disk
   */
  ZstdEncoder(SparkSettings spark, boolean streamsStayOpen) {
    this.codec = new ZStdCompressionCodec(spark.conf());
    this.streamsStayOpen = streamsStayOpen;
    this.oneShot =
        spark.choosesZstdStrategy() ? null : new ZstdCompressCtx().setLevel(spark.zstdLevel());
  }

  @Override
  public int frameBytes() {
    return FRAME_BYTES;
  }

  /** The streams' own buffers are the same in both writers, so this is only the serializer's. */
  @Override
  public int bypassBytesPerPartition() {
    return FRAME_BYTES / 2;
  }

  @Override
  public boolean encodesEarly(int partition) {
    return streamsStayOpen;
  }

  @Override
  public void encode(int partition, byte[] bytes, int length, boolean last, OutputStream out)
      throws IOException {
    if (last && oneShot != null && !streams.containsKey(partition)) {
      if (compressed.length == 0) {
        compressed = new byte[(int) Zstd.compressBound(FRAME_BYTES)];
      }
      out.write(
          compressed,
          0,
          oneShot.compressByteArray(compressed, 0, compressed.length, bytes, 0, length));
      return;
    }
    streams
        .computeIfAbsent(partition, unused -> codec.compressedOutputStream(produced))
        .write(bytes, 0, length);
    OutputStream ended = last ? streams.remove(partition) : null;
    if (ended != null) {
      ended.close();
    }
    produced.writeTo(out);
    produced.reset();
  }

  /** After a failure, streams are still open, and hold native memory. */
  @Override
  public void close() throws IOException {
    try (oneShot) {
      for (OutputStream stream : streams.values()) {
        stream.close();
        produced.reset();
      }
    }
  }
}
