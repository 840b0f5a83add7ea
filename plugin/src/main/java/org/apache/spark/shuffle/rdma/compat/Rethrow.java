package org.apache.spark.shuffle.rdma.compat;

import org.apache.spark.unsafe.Platform;

/**
 * Scala declares no exceptions, and Spark tells failures apart by their class, so none is wrapped.
 */
public final class Rethrow {
  private Rethrow() {}

  /** Never returns. Write {@code throw Rethrow.unchecked(e)}. */
  public static RuntimeException unchecked(Throwable thrown) {
    Platform.throwException(thrown);
    return new IllegalStateException(thrown);
  }
}
