package org.apache.spark.shuffle.rdma.decode;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** Decoded chunks as a stream, for a serializer. */
final class ChunkStream extends InputStream {
  private final DecodedChunks chunks;
  private int position;
  private int limit;

  ChunkStream(DecodedChunks chunks) {
    this.chunks = chunks;
  }

  @Override
  public int read() throws IOException {
    return hasMore() ? Byte.toUnsignedInt(chunks.array()[position++]) : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, into.length);
    if (length == 0 || !hasMore()) {
      return length == 0 ? 0 : -1;
    }
    int count = Math.min(length, limit - position);
    System.arraycopy(chunks.array(), position, into, offset, count);
    position += count;
    return count;
  }

  @Override
  public int available() {
    return limit - position;
  }

  private boolean hasMore() throws IOException {
    if (position == limit) {
      limit = chunks.nextChunk();
      position = 0;
    }
    return position < limit;
  }
}
