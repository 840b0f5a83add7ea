package io.rdmashuffle.block;

import java.io.IOException;

/** No transport will move these blocks now. The message gives the cause and the remedy. */
public final class UnavailableException extends IOException {
  private final FallbackCause why;

  public UnavailableException(FallbackCause why, String message) {
    super(message);
    this.why = why;
  }

  public FallbackCause why() {
    return why;
  }
}
