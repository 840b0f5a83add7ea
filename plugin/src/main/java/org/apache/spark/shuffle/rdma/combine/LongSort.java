package org.apache.spark.shuffle.rdma.combine;

import java.util.Arrays;

/**
 * A radix sort, which is quicker than {@link Arrays#sort}. Unlike Spark's it needs no second array,
 * for which a task that is about to spill has no room.
 */
final class LongSort {
  private static final int DIGIT_BITS = 8;
  private static final int DIGITS = 1 << DIGIT_BITS;
  private static final int MIN_COUNT = 128;

  private LongSort() {}

  /** Gives the order of {@link Arrays#sort(long[], int, int)}. */
  static void sort(long[] words, int from, int to) {
    if (to - from < MIN_COUNT) {
      Arrays.sort(words, from, to);
      return;
    }
    long differing = 0;
    for (int at = from; at < to; at++) {
      differing |= words[at] ^ words[from];
    }
    if (differing != 0) {
      int start = from;
      for (int end : deal(words, from, to, Long.numberOfLeadingZeros(differing))) {
        sort(words, start, end);
        start = end;
      }
    }
  }

  /** Groups the words by the digit after the bits that all share. Returns where each group ends. */
  private static int[] deal(long[] words, int from, int to, int sharedBits) {
    int[] ends = new int[DIGITS];
    for (int at = from; at < to; at++) {
      ends[digitOf(words[at], sharedBits)]++;
    }
    int[] next = new int[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++) {
      next[digit] = digit == 0 ? from : ends[digit - 1];
      ends[digit] += next[digit];
    }
    for (int digit = 0; digit < DIGITS; digit++) {
      while (next[digit] < ends[digit]) {
        // Each swap puts one word in its group. They do not depend on each other, so they overlap.
        for (int at = next[digit]; at < ends[digit]; at++) {
          long word = words[at];
          int place = next[digitOf(word, sharedBits)]++;
          words[at] = words[place];
          words[place] = word;
        }
      }
    }
    return ends;
  }

  private static int digitOf(long word, int sharedBits) {
    return (int) ((word ^ Long.MIN_VALUE) << sharedBits >>> (Long.SIZE - DIGIT_BITS));
  }
}
