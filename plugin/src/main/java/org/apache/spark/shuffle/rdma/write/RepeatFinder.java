package org.apache.spark.shuffle.rdma.write;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Tells noise from bytes that lz4 could shrink, in a fraction of lz4's time. It remembers every
 * 16th place and looks up every 17th, so the two meet once in 272 bytes of any repeat, however far
 * back its source lies. The more a frame would gain, the surer it is to be found.
 */
final class RepeatFinder {
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final int STRIDE = 16;
  private static final int TABLE_BITS = 13;

  /** Five bytes are compared. A shorter repeat saves one byte at most. */
  private static final int IGNORED_BITS = 24;

  /** Places by the hash of their bytes. Those of an earlier frame do no harm. */
  private final int[] places = new int[1 << TABLE_BITS];

  boolean findsAny(byte[] bytes, int length) {
    for (int earlier = 0, at = STRIDE + 1; at <= length - Long.BYTES; at += STRIDE + 1) {
      for (; earlier < at; earlier += STRIDE) {
        places[hashOf(wordAt(bytes, earlier))] = earlier;
      }
      long word = wordAt(bytes, at);
      int place = places[hashOf(word)];
      if (wordAt(bytes, Math.min(place, at - 1)) == word) {
        return true;
      }
    }
    return false;
  }

  private static long wordAt(byte[] bytes, int place) {
    return (long) WORDS.get(bytes, place) << IGNORED_BITS;
  }

  private static int hashOf(long word) {
    return (int) ((word * 0x9e3779b97f4a7c15L) >>> (Long.SIZE - TABLE_BITS));
  }
}
