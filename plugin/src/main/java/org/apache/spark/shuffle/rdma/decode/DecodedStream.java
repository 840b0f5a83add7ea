package org.apache.spark.shuffle.rdma.decode;

import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Function;
import org.apache.spark.shuffle.rdma.compat.Rethrow;

/**
 * Blocks as Spark's codec and cipher decode them, with their errors turned into fetch failures.
 * Synchronized, since closing frees a codec's native memory and may come from another thread.
 */
final class DecodedStream extends InputStream {
  private static final Log LOG = Log.of(DecodedStream.class);

  /** Some codecs read a header as they open. */
  interface Opener {
    InputStream open() throws IOException;
  }

  private final Function<IOException, Exception> translate;
  private InputStream decoded = InputStream.nullInputStream();
  private boolean closed;

  /**
   * Without {@code translatesReads}, only an error in opening is translated, and the caller does
   * the rest.
   */
  DecodedStream(Opener opener, Function<IOException, Exception> translate, boolean translatesReads)
      throws IOException {
    this.translate = translatesReads ? translate : cause -> cause;
    try {
      decoded = opener.open();
    } catch (IOException e) {
      throw Rethrow.unchecked(translate.apply(e));
    }
  }

  @Override
  public synchronized int read() throws IOException {
    try {
      return open().read();
    } catch (IOException e) {
      throw translated(e);
    }
  }

  @Override
  public synchronized int read(byte[] into, int offset, int length) throws IOException {
    try {
      return open().read(into, offset, length);
    } catch (IOException e) {
      throw translated(e);
    }
  }

  @Override
  public synchronized int available() throws IOException {
    try {
      return closed ? 0 : decoded.available();
    } catch (IOException e) {
      throw translated(e);
    }
  }

  @Override
  public synchronized boolean markSupported() {
    return decoded.markSupported();
  }

  @Override
  public synchronized void mark(int readLimit) {
    decoded.mark(readLimit);
  }

  @Override
  public synchronized void reset() throws IOException {
    try {
      open().reset();
    } catch (IOException e) {
      throw translated(e);
    }
  }

  @Override
  public synchronized void close() {
    try {
      if (!closed) {
        closed = true;
        decoded.close();
      }
    } catch (IOException e) {
      LOG.debug("Cannot close a decoder: " + e);
    }
  }

  private InputStream open() throws IOException {
    if (closed) {
      throw new IOException("The stream is closed");
    }
    return decoded;
  }

  private RuntimeException translated(IOException cause) {
    return Rethrow.unchecked(translate.apply(cause));
  }
}
