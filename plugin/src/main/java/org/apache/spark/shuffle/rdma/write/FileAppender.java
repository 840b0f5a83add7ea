package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;

/** Appends bytes, and ranges of other files, to one file. */
final class FileAppender extends OutputStream {
  private static final int BUFFER_BYTES = 128 << 10;

  private final FileChannel file;
  private final ByteBuffer buffer;
  private long flushedBytes;
  private long flushNanos;

  /** It borrows the buffer until it is closed. The file need not exist. */
  FileAppender(File path, ByteBuffer buffer) throws IOException {
    // The kernel cannot copy ranges into a file that was opened for appending.
    this.file =
        FileChannel.open(path.toPath(), StandardOpenOption.WRITE, StandardOpenOption.CREATE);
    this.buffer = buffer.clear();
  }

  /** On the heap, from where the JDK copies it through a native buffer that the thread keeps. */
  static ByteBuffer newBuffer() {
    return ByteBuffer.allocate(BUFFER_BYTES);
  }

  /** Goes on after what the file already holds. */
  void skip(long bytes) throws IOException {
    file.position(bytes);
    flushedBytes = bytes;
  }

  /** The file's length once this has been closed. */
  long length() {
    return flushedBytes + buffer.position();
  }

  long flushNanos() {
    return flushNanos;
  }

  @Override
  public void write(int oneByte) throws IOException {
    room();
    buffer.put((byte) oneByte);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, room());
      buffer.put(bytes, offset + done, count);
      done += count;
    }
  }

  /** Moves all of a queue's bytes here. */
  void drain(ByteQueues queues, int queue) throws IOException {
    while (queues.size(queue) > 0) {
      int most = room();
      int at = buffer.position();
      buffer.position(at + queues.read(queue, buffer.array(), buffer.arrayOffset() + at, most));
    }
  }

  /** Short ranges go through the buffer in any case, which saves a write for each. */
  void copy(FileChannel from, long offset, long length, boolean mayUseKernel) throws IOException {
    boolean inKernel = mayUseKernel && length >= buffer.capacity();
    if (inKernel) {
      flush();
    }
    for (long done = 0; done < length; ) {
      long count =
          inKernel
              ? from.transferTo(offset + done, length - done, file)
              : read(from, offset + done, length - done);
      if (count <= 0) {
        throw new IOException("A spill file is shorter than what was written to it");
      }
      done += count;
      flushedBytes += inKernel ? count : 0;
    }
  }

  private int read(FileChannel from, long offset, long most) throws IOException {
    int wanted = (int) Math.min(most, room());
    int count = from.read(buffer.limit(buffer.position() + wanted), offset);
    buffer.limit(buffer.capacity());
    return count;
  }

  private int room() throws IOException {
    if (!buffer.hasRemaining()) {
      flush();
    }
    return buffer.remaining();
  }

  @Override
  public void flush() throws IOException {
    long start = System.nanoTime();
    buffer.flip();
    try {
      while (buffer.hasRemaining()) {
        flushedBytes += file.write(buffer);
      }
    } finally {
      buffer.clear();
      flushNanos += System.nanoTime() - start;
    }
  }

  @Override
  public void close() throws IOException {
    try (file) {
      flush();
    }
  }
}
