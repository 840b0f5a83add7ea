package org.apache.spark.shuffle.rdma.advise.logs;

import io.rdmashuffle.util.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.SnappyError;

/**
 * Streams one line at a time, and never holds a whole one. A failure of the source ends the lines
 * and is kept, so that whoever parses them does not take it for a flaw in the text.
 */
final class Lines extends BulkInputStream {
  static final int MAX_LINE_BYTES = 64 << 20;

  private final InputStream source;

  /** Small, since a codec that meets the end of a cut file drops what it has for that read. */
  private final byte[] buffer = new byte[8192];

  private int position;
  private int limit;
  private boolean exhausted;
  private boolean inLine;
  private boolean endedInReturn;
  private long lineBytes;
  private long number;
  private @Nullable Throwable failure;

  Lines(InputStream source) {
    this.source = source;
  }

  /** Moves to the start of the next line, if there is one. */
  boolean next() {
    finishLine();
    if (endedInReturn && fill() && buffer[position] == '\n') {
      position++;
    }
    if (!fill()) {
      return false;
    }
    inLine = true;
    lineBytes = 0;
    number++;
    return true;
  }

  /** Skips what is left of the line. Returns false if the text ended without a line break. */
  boolean finishLine() {
    while (inLine && fill()) {
      advance(buffer.length);
    }
    return !inLine;
  }

  /** The first line is 1. */
  long number() {
    return number;
  }

  boolean isTooLong() {
    return lineBytes > MAX_LINE_BYTES;
  }

  @Nullable Throwable failure() {
    return failure;
  }

  /** Ends after the line break, or once the line is too long. */
  @Override
  public int read(byte[] target, int offset, int length) {
    if (!inLine || isTooLong() || !fill()) {
      return -1;
    }
    int start = position;
    advance(length);
    System.arraycopy(buffer, start, target, offset, position - start);
    return position - start;
  }

  private void advance(int most) {
    int end = position + Math.min(most, limit - position);
    int at = position;
    while (at < end && buffer[at] != '\n' && buffer[at] != '\r') {
      at++;
    }
    inLine = at == end;
    endedInReturn = !inLine && buffer[at] == '\r';
    int after = inLine ? at : at + 1;
    lineBytes += after - position;
    position = after;
  }

  private boolean fill() {
    if (position == limit && !exhausted) {
      position = 0;
      limit = 0;
      try {
        limit = Math.max(0, source.read(buffer));
      } catch (IOException | RuntimeException | SnappyError e) {
        failure = e;
      }
      exhausted = limit == 0;
    }
    return position < limit;
  }
}
