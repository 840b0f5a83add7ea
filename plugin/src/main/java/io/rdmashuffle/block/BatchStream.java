package io.rdmashuffle.block;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Reads a range of a batch, and holds a count on it only during each call. For one thread. */
public final class BatchStream extends InputStream {
  private final BlockBatch batch;
  private final long end;
  private long position;

  BatchStream(BlockBatch batch, long position, long end) {
    this.batch = batch;
    this.position = position;
    this.end = end;
  }

  /** Uses a view of a batch's bytes, from index 0, and keeps no hold of it. */
  @FunctionalInterface
  public interface ViewUser {
    void use(ByteBuffer view) throws IOException;
  }

  public long remaining() {
    return end - position;
  }

  /**
   * Shows the next bytes without a copy, and moves past them. They must exist.
   *
   * @return false, having done neither, if they do not lie in one piece
   */
  public boolean viewNext(int length, ViewUser user) throws IOException {
    BatchBytes bytes = batch.retain();
    try {
      ByteBuffer view = bytes.viewAt(position);
      if (view.remaining() < length) {
        return false;
      }
      position += length;
      user.use(view.limit(length));
      return true;
    } finally {
      batch.release();
    }
  }

  /** The offset in the batch of the next byte. */
  public long position() {
    return position;
  }

  @Override
  public int read() throws IOException {
    if (position == end) {
      return -1;
    }
    BatchBytes bytes = batch.retain();
    try {
      return Byte.toUnsignedInt(bytes.viewAt(position++).get());
    } finally {
      batch.release();
    }
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, into.length);
    int wanted = (int) Math.min(length, end - position);
    if (wanted == 0) {
      return length == 0 ? 0 : -1;
    }
    BatchBytes bytes = batch.retain();
    try {
      // Some codecs take a short read for the end of the stream.
      for (int done = 0; done < wanted; ) {
        ByteBuffer view = bytes.viewAt(position);
        int count = Math.min(view.remaining(), wanted - done);
        view.get(into, offset + done, count);
        done += count;
        position += count;
      }
      return wanted;
    } finally {
      batch.release();
    }
  }

  @Override
  public int available() {
    return (int) Math.min(Integer.MAX_VALUE, end - position);
  }
}
