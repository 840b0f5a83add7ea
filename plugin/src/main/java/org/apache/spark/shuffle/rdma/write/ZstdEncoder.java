package org.apache.spark.shuffle.rdma.write;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/**
 * zstd finds repeats far back, so a partition that was cut into frames could take many times the
 * disk. Each partition therefore goes through one of Spark's streams, as it would in Spark's
 * writer. A stream is dear to start, and a partition that fits one buffer needs none.
 */
final class ZstdEncoder implements FrameEncoder {
  private static final int BUFFER_BYTES = 32 << 10;

  private final CompressionCodec codec;
  private final boolean streamsStayOpen;
  private final @Nullable ZstdCompressCtx oneShot;
  private final Map<Integer, OutputStream> streams = new HashMap<>();
  private final ByteArrayOutputStream produced = new ByteArrayOutputStream();
  private byte[] compressed = {};

  /**
   * @param streamsStayOpen for few partitions. Otherwise the bytes wait uncompressed, and one
   *     stream at a time compresses them on their way to disk
   */
  ZstdEncoder(CompressionCodec codec, SparkSettings spark, boolean streamsStayOpen) {
    this.codec = codec;
    this.streamsStayOpen = streamsStayOpen;
    this.oneShot =
        spark.choosesZstdStrategy() ? null : new ZstdCompressCtx().setLevel(spark.zstdLevel());
  }

  @Override
  public int frameBytes() {
    return BUFFER_BYTES;
  }

  /** The streams' own buffers are the same in both writers. */
  @Override
  public int bypassBytesPerPartition() {
    return BUFFER_BYTES + BUFFER_BYTES / 2;
  }

  @Override
  public byte[] encode(int partition, byte[] bytes, int length, boolean last) throws IOException {
    if (!streamsStayOpen) {
      return Arrays.copyOf(bytes, length);
    }
    if (last && oneShot != null && !streams.containsKey(partition)) {
      return compress(oneShot, bytes, length);
    }
    streams
        .computeIfAbsent(partition, unused -> codec.compressedOutputStream(produced))
        .write(bytes, 0, length);
    return takeProduced();
  }

  @Override
  public void beforeWriting(List<byte[]> frames) throws IOException {
    if (streamsStayOpen) {
      return;
    }
    if (frames.size() == 1 && oneShot != null) {
      frames.set(0, compress(oneShot, frames.get(0), frames.get(0).length));
      return;
    }
    try (OutputStream stream = codec.compressedOutputStream(produced)) {
      for (int i = 0; i < frames.size(); i++) {
        stream.write(frames.get(i));
        frames.set(i, takeProduced());
      }
    }
    frames.add(takeProduced());
  }

  @Override
  public byte[] endMark(int partition) throws IOException {
    OutputStream stream = streams.remove(partition);
    if (stream != null) {
      stream.close();
    }
    return takeProduced();
  }

  private byte[] compress(ZstdCompressCtx context, byte[] bytes, int length) {
    if (compressed.length == 0) {
      compressed = new byte[(int) Zstd.compressBound(BUFFER_BYTES)];
    }
    return Arrays.copyOf(
        compressed, context.compressByteArray(compressed, 0, compressed.length, bytes, 0, length));
  }

  private byte[] takeProduced() {
    byte[] bytes = produced.toByteArray();
    produced.reset();
    return bytes;
  }

  /** After a failure, streams are still open, and hold native memory. */
  @Override
  public void close() throws IOException {
    try (oneShot) {
      for (int partition : List.copyOf(streams.keySet())) {
        endMark(partition);
      }
    }
  }
}
