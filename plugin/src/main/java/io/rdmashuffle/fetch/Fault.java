package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.util.concurrent.TimeoutException;

/** What a failed step says about its blocks and about the peer. */
enum Fault {
  /** The peer refused a key: an output was evicted, or a lease expired. Routine. */
  STALE_KEY,
  /** The step merely shared a connection that broke or closed. */
  BYSTANDER,
  /** The peer or the network failed. */
  WIRE,
  /** The step failed over a sound connection. */
  OTHER;

  static Fault of(Throwable thrown) {
    Throwable cause = Serial.unwrap(thrown);
    if (!(cause instanceof TransportException failure)) {
      return cause instanceof TimeoutException ? WIRE : OTHER;
    }
    return switch (failure.reason()) {
      case REMOTE_ACCESS -> STALE_KEY;
      case FLUSHED, CLOSED, BUSY -> BYSTANDER;
      default -> WIRE;
    };
  }

  /** Whether the wire failed, under this step or under the one that it was flushed behind. */
  static boolean blamesWire(Throwable thrown) {
    Throwable cause = Serial.unwrap(thrown);
    Throwable earlier = cause.getCause();
    boolean flushed = cause instanceof TransportException e && e.reason() == Reason.FLUSHED;
    return of(flushed && earlier != null ? earlier : cause) == WIRE;
  }
}
