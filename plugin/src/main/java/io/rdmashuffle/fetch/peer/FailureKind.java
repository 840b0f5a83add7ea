package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.fetch.buffer.NoRoomException;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Futures;
import java.io.IOException;
import java.util.concurrent.TimeoutException;

/** What a failed step says about its blocks and about the peer. */
public enum FailureKind {
  /** The peer refused a key: an output was evicted, or a lease expired. Routine. */
  STALE_KEY,
  /** The step merely shared a connection that broke or closed. */
  BYSTANDER,
  /** The peer or the network failed. */
  WIRE,
  /** The step failed over a sound connection: the owner refused, or this executor has no room. */
  OTHER,
  /** Nothing outside the plugin explains it. */
  DEFECT;

  public static FailureKind of(Throwable thrown) {
    Throwable cause = Futures.unwrap(thrown);
    if (cause instanceof TransportException failure) {
      return switch (failure.reason()) {
        case REMOTE_ACCESS -> STALE_KEY;
        case FLUSHED, CLOSED, BUSY -> BYSTANDER;
        default -> WIRE;
      };
    }
    if (cause instanceof TimeoutException) {
      return WIRE;
    }
    return cause instanceof IOException || cause instanceof NoRoomException ? OTHER : DEFECT;
  }

  /** Whether the wire failed, under this step or under the one that it was flushed behind. */
  static boolean blamesWire(Throwable thrown) {
    Throwable cause = Futures.unwrap(thrown);
    Throwable earlier = cause.getCause();
    boolean flushed = cause instanceof TransportException e && e.reason() == Reason.FLUSHED;
    return of(flushed && earlier != null ? earlier : cause) == WIRE;
  }
}
