package io.rdmashuffle.fetch;

import java.util.Locale;

/** The path that a block took to its task. */
public enum BlockPath {
  /** READ from its registered file. */
  DIRECT,
  /** READ from a window that its owner copied it to. */
  STAGED,
  /** Moved by Spark's own transfer. */
  FALLBACK,
  /** Read from a file on this host. */
  LOCAL;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
