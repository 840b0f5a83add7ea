package io.rdmashuffle.transport;

import java.util.Locale;

/** What carries a connection. Only {@link #VERBS} is RDMA. */
public enum Kind {
  VERBS,
  TCP;

  /** The name that settings, counters and logs use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
