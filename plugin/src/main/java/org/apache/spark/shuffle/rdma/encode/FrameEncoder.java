package org.apache.spark.shuffle.rdma.encode;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;

/**
 * Compresses a partition's bytes a frame at a time, so that its frames, laid end to end, are
 * streams of Spark's codec. One encoder serves all partitions of a task, on one thread.
 */
public interface FrameEncoder extends AutoCloseable {
  /** The most bytes to put into one frame. */
  int frameBytes();

  /** About the heap that this codec takes for each partition in Spark's bypass writer. */
  int bypassBytesPerPartition();

  /**
   * Whether encoding a partition's frame as soon as it is full saves memory. Otherwise its bytes
   * wait until they go to disk, which saves copying them out of the pages and back.
   */
  default boolean encodesEarly(int partition) {
    return true;
  }

  /**
   * Writes what these bytes of a partition yield, which may be nothing yet.
   *
   * @param last whether they end a stream. The partition may start another
   * @param out the same in each call, and closing it does nothing
   */
  void encode(int partition, byte[] bytes, int length, boolean last, OutputStream out)
      throws IOException;

  @Override
  default void close() throws IOException {}

  static boolean supports(ShuffleFormat format, SparkSettings spark) {
    return format.codecJoins()
        && (!format.codec.equals(ShuffleFormat.LZ4) || Lz4Encoder.allows(spark.lz4BlockBytes()));
  }

  /** For a format that it {@link #supports}. */
  static FrameEncoder of(ShuffleFormat format, SparkSettings spark, boolean replacesBypass) {
    return switch (format.codec) {
      case ShuffleFormat.LZ4 -> new Lz4Encoder(spark.lz4BlockBytes());
      case ShuffleFormat.ZSTD -> new ZstdEncoder(spark, replacesBypass);
      case ShuffleFormat.NONE -> new StreamEncoder(null);
      default -> new StreamEncoder(spark.newCodecWithoutThreads());
    };
  }
}
