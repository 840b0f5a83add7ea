package io.rdmashuffle.fetch.buffer;

import java.io.IOException;
import java.io.UncheckedIOException;

/** This executor cannot hold a block. That is its own fault and not the peer's. */
public final class NoRoomException extends UncheckedIOException {
  NoRoomException(String message, IOException cause) {
    super(message, cause);
  }
}
