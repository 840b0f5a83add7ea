package org.apache.spark.shuffle.rdma.decode;

import java.io.IOException;
import java.io.InputStream;

/** The chunks of any of Spark's decoded streams. It closes the stream at its end. */
final class StreamChunks implements DecodedChunks {
  private static final int FIRST_CHUNK_BYTES = 256;
  private static final int MAX_CHUNK_BYTES = 16 << 10;

  /** It grows with the blocks, since a task can leave thousands of readers unfinished. */
  private byte[] array = {};

  private InputStream in = InputStream.nullInputStream();
  private int length;

  StreamChunks from(InputStream next) {
    in = next;
    return this;
  }

  @Override
  public int nextChunk() throws IOException {
    if (length == array.length && length < MAX_CHUNK_BYTES) {
      array = new byte[Math.max(FIRST_CHUNK_BYTES, 4 * length)];
    }
    do {
      length = in.read(array, 0, array.length);
    } while (length == 0);
    if (length < 0) {
      in.close();
      in = InputStream.nullInputStream();
    }
    return Math.max(0, length);
  }

  @Override
  public byte[] array() {
    return array;
  }
}
