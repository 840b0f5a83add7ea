package io.rdmashuffle.fetch;

import java.io.IOException;

/** No transport will move these blocks now. The message gives the cause and the remedy. */
public final class Unavailable extends IOException {
  private final Cause why;

  public Unavailable(Cause why, String message) {
    super(message);
    this.why = why;
  }

  public Cause why() {
    return why;
  }
}
