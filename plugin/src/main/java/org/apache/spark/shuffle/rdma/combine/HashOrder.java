package org.apache.spark.shuffle.rdma.combine;

import org.jspecify.annotations.Nullable;

/** The order of combiners in a run: by their keys' hash codes, which every key has. */
final class HashOrder {
  private HashOrder() {}

  static int of(@Nullable Object key) {
    return key == null ? 0 : key.hashCode();
  }

  /** What to sort in place of an entry, which is a key and its combiner in these slots. */
  static long rankOf(@Nullable Object[] slots, int entry) {
    return (long) of(slots[2 * entry]) << Integer.SIZE | entry;
  }
}
