package io.rdmashuffle.transport;

/** The use that memory is registered for. A region serves this side's operations or the peers'. */
public enum Access {
  /** The target of our READs and the source of our WRITEs. No peer can reach it. */
  LOCAL,
  /** Peers that connect to us may READ it. */
  REMOTE_READ,
  /** Peers that connect to us may READ and WRITE it. */
  REMOTE_READ_WRITE
}
