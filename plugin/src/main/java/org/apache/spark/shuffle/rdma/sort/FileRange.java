package org.apache.spark.shuffle.rdma.sort;

import io.rdmashuffle.util.BulkInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;

/** A range of a file that other ranges read too, on the same thread. It never closes the file. */
final class FileRange extends BulkInputStream {
  private final RandomAccessFile file;
  private final long end;
  private long position;

  FileRange(RandomAccessFile file, long offset, long length) {
    this.file = file;
    this.position = offset;
    this.end = offset + length;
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
