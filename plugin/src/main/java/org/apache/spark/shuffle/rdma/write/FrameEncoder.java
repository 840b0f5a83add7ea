package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
import java.util.List;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;

/**
 * Compresses a partition's bytes a frame at a time, so that its frames, laid end to end, are a
 * stream of Spark's codec. One encoder serves all partitions of a task, on one thread.
 */
interface FrameEncoder extends AutoCloseable {
  /** The most bytes to put into one frame. */
  int frameBytes();

  /** About the heap that Spark's bypass writer takes for each partition, with this codec. */
  int bypassBytesPerPartition();

  /**
   * A new array with what these bytes of a partition yield, which may be nothing yet.
   *
   * @param last whether the partition gets no more
   */
  byte[] encode(int partition, byte[] bytes, int length, boolean last) throws IOException;

  /** May replace a partition's waiting frames, of which there are some, as they go to disk. */
  default void beforeWriting(List<byte[]> frames) throws IOException {}

  /** What follows a partition's last frame. */
  default byte[] endMark(int partition) throws IOException {
    return new byte[0];
  }

  @Override
  default void close() throws IOException {}

  /** For a format that {@link ShuffleFormat#isJoinable}. */
  static FrameEncoder of(
      ShuffleFormat format, SparkSettings spark, int partitions, boolean replacesBypass) {
    if (format.codec().equals(ShuffleFormat.LZ4)) {
      return new Lz4Encoder(spark.lz4BlockBytes(), partitions);
    }
    if (format.codec().equals(ShuffleFormat.NONE)) {
      return new StreamEncoder(null);
    }
    CompressionCodec codec = CompressionCodec$.MODULE$.createCodec(spark.conf());
    return format.codec().equals(ShuffleFormat.ZSTD)
        ? new ZstdEncoder(codec, spark, replacesBypass)
        : new StreamEncoder(codec);
  }
}
