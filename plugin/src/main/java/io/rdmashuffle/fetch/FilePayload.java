package io.rdmashuffle.fetch;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A payload that is read from a file piece by piece, through one buffer. */
public final class FilePayload implements Payload {
  /** Fills a buffer's remaining bytes from an offset in the payload. */
  @FunctionalInterface
  public interface Source {
    void read(ByteBuffer into, long offset) throws IOException;
  }

  private final Source source;
  private final long length;
  private final ByteBuffer buffer;
  private final Runnable release;
  private long bufferOffset;
  private int buffered;

  public FilePayload(Source source, long length, ByteBuffer buffer, Runnable release) {
    this.source = source;
    this.length = length;
    this.buffer = buffer;
    this.release = release;
  }

  @Override
  public ByteBuffer from(long offset) throws IOException {
    if (offset < bufferOffset || offset >= bufferOffset + buffered) {
      int wanted = (int) Math.min(buffer.capacity(), length - offset);
      buffered = 0;
      source.read(buffer.clear().limit(wanted), offset);
      bufferOffset = offset;
      buffered = wanted;
    }
    return buffer.limit(buffered).position((int) (offset - bufferOffset));
  }

  @Override
  public void release() {
    release.run();
  }
}
