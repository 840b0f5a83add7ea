package io.rdmashuffle.block;

import java.io.IOException;

/** The bytes of a block could not be read, or ended early. No decoder is at fault. */
public final class UnreadableBlockException extends IOException {
  UnreadableBlockException(IOException cause) {
    super(cause.getMessage(), cause);
  }
}
