package org.apache.spark.shuffle.rdma.sort;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;

/** A range of a file that other ranges read too, on the same thread. It never closes the file. */
final class FileRange extends InputStream {
  private final RandomAccessFile file;
  private final long end;
  private long position;

  FileRange(RandomAccessFile file, long offset, long length) {
    this.file = file;
    this.position = offset;
    this.end = offset + length;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (position == end) {
      return length == 0 ? 0 : -1;
    }
    int count = Math.min(length, available());
    file.seek(position);
    file.readFully(into, offset, count);
    position += count;
    return count;
  }

  @Override
  public int available() {
    return (int) Math.min(Integer.MAX_VALUE, end - position);
  }
}
