package io.rdmashuffle.fetch;

/** Why blocks take the fallback path. */
public enum Cause {
  /** This executor has no transport. */
  NO_TRANSPORT("noTransport"),
  /** The peer has no transport, or none that this executor has. */
  PEER_HAS_NO_TRANSPORT("peerHasNoTransport"),
  /** Spark encrypts the network but not the shuffle files. */
  ENCRYPTION("encryption"),
  /** The peer runs another version of the protocol. */
  VERSION("version"),
  /** The peer's endpoint record cannot be had, or no connection to it can be made. */
  UNREACHABLE("unreachable"),
  /** READs or staging requests kept failing. */
  READ_FAILED("readFailed"),
  /** The peer stayed very slow. */
  SLOW("slow"),
  /** The peer cannot find the block. */
  MISSING("missing"),
  /** The shuffle is of a kind that only Spark's reader handles. */
  UNSUPPORTED("unsupported");

  private final String label;

  Cause(String label) {
    this.label = label;
  }

  /** The name in counters. */
  @Override
  public String toString() {
    return label;
  }
}
