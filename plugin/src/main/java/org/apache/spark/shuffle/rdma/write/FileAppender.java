package org.apache.spark.shuffle.rdma.write;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.util.List;

/** Appends frames, and ranges of other files, to one file. */
final class FileAppender implements AutoCloseable {
  private static final int BUFFER_BYTES = 32 << 10;

  private final FileOutputStream file;
  private final OutputStream buffered;

  FileAppender(File path) throws IOException {
    this(new FileOutputStream(path));
  }

  private FileAppender(FileOutputStream file) {
    this.file = file;
    this.buffered = new BufferedOutputStream(file, BUFFER_BYTES);
  }

  /** After what the file already holds. The kernel cannot copy ranges into such a file. */
  static FileAppender continuing(File path) throws IOException {
    return new FileAppender(new FileOutputStream(path, /* append= */ true));
  }

  /** Returns how many bytes they have. */
  long write(List<byte[]> frames) throws IOException {
    long bytes = 0;
    for (byte[] frame : frames) {
      buffered.write(frame);
      bytes += frame.length;
    }
    return bytes;
  }

  void copy(FileChannel from, long offset, long length, boolean inKernel) throws IOException {
    buffered.flush();
    WritableByteChannel to = inKernel ? file.getChannel() : Channels.newChannel(buffered);
    for (long done = 0; done < length; ) {
      long count = from.transferTo(offset + done, length - done, to);
      if (count == 0) {
        throw new IOException("A spill file is shorter than what was written to it");
      }
      done += count;
    }
  }

  @Override
  public void close() throws IOException {
    try (file) {
      buffered.flush();
    }
  }
}
