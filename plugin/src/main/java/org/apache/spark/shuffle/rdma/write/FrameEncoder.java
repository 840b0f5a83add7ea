package org.apache.spark.shuffle.rdma.write;

import java.io.IOException;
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

  /** A new array with the frame for these bytes of a partition. */
  byte[] encode(int partition, byte[] bytes, int length) throws IOException;

  /** What follows a partition's last frame. */
  default byte[] endMark() {
    return new byte[0];
  }

  @Override
  default void close() {}

  /** For a format that {@link ShuffleFormat#isJoinable}. */
  static FrameEncoder of(ShuffleFormat format, SparkSettings spark, int partitions) {
    if (format.codec().equals(ShuffleFormat.LZ4)) {
      return new Lz4Encoder(spark.lz4BlockBytes(), partitions);
    }
    if (format.codec().equals(ShuffleFormat.ZSTD) && !spark.choosesZstdStrategy()) {
      return new ZstdEncoder(spark.zstdLevel());
    }
    return new StreamEncoder(
        format.codec().equals(ShuffleFormat.NONE)
            ? null
            : CompressionCodec$.MODULE$.createCodec(spark.conf()));
  }
}
