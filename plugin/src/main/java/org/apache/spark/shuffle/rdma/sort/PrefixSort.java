package org.apache.spark.shuffle.rdma.sort;

import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import org.apache.spark.util.collection.KVArraySortDataFormat;
import org.apache.spark.util.collection.Sorter;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/**
 * A stable sort of records by key, with about one comparison for each where a guess at the ordering
 * holds. The job's comparator confirms every neighbouring pair. If it objects to one, the guess is
 * dropped and the comparator sorts alone.
 */
final class PrefixSort {
  /**
   * The memory that sorting takes for each record: at most two prefixes, or one and two references.
   */
  static final int BYTES_PER_RECORD = 16;

  private static final int MIN_RECORDS = 64;
  private static final int SAMPLED_PAIRS = 48;
  private static final int MAX_BUCKET_BITS = 16;
  private static final int KEYS_AHEAD = 32;

  private static final Sorter<Object, Object[]> BY_COMPARATOR =
      new Sorter<>(new KVArraySortDataFormat<>(ClassTag$.MODULE$.apply(Object.class)));

  private final Object[] slots;
  private final int count;
  private final Comparator<Object> ordering;

  /** Only so that the compiler keeps the reads. */
  @SuppressWarnings("UnusedVariable")
  private int touched;

  private PrefixSort(Object[] slots, int count, Comparator<Object> ordering) {
    this.slots = slots;
    this.count = count;
    this.ordering = ordering;
  }

  /**
   * Sorts the first {@code count} records, each a key and then its value, in this array or a new
   * one.
   */
  static Object[] sorted(Object[] slots, int count, Comparator<Object> ordering) {
    PrefixSort sort = new PrefixSort(slots, count, ordering);
    ToLongFunction<Object> guess = count < MIN_RECORDS ? null : sort.plausibleGuess();
    Object[] sorted = guess == null ? null : sort.sortedBy(guess);
    if (sorted != null) {
      return sorted;
    }
    BY_COMPARATOR.sort(slots, 0, count, ordering);
    return slots;
  }

  private Object keyOf(int record) {
    return slots[2 * record];
  }

  /** The first guess, or its reverse, that the comparator agrees with on a sample. */
  private @Nullable ToLongFunction<Object> plausibleGuess() {
    for (ToLongFunction<Object> guess : KeyPrefixes.guessesFor(this::keyOf, count)) {
      SplittableRandom random = new SplittableRandom(count);
      int told = 0;
      int agreement = 0;
      for (int i = 0; i < SAMPLED_PAIRS; i++) {
        Object left = keyOf(random.nextInt(count));
        Object right = keyOf(random.nextInt(count));
        int guessed = Long.compareUnsigned(guess.applyAsLong(left), guess.applyAsLong(right));
        if (guessed != 0) {
          told++;
          agreement += Integer.signum(guessed) * Integer.signum(ordering.compare(left, right));
        }
      }
      if (told > 0 && Math.abs(agreement) == told) {
        return agreement > 0 ? guess : key -> ~guess.applyAsLong(key);
      }
    }
    return null;
  }

  /** Null if the comparator objects. */
  private Object @Nullable [] sortedBy(ToLongFunction<Object> guess) {
    int indexBits = Integer.SIZE - Integer.numberOfLeadingZeros(count - 1);
    long[] order = sortWords(words(guess, indexBits), Math.min(MAX_BUCKET_BITS, indexBits - 2));
    Object[] sorted = new Object[2 * count];
    long indexMask = (1L << indexBits) - 1;
    for (int i = 0; i < count; i++) {
      int from = 2 * (int) (order[i] & indexMask);
      sorted[2 * i] = slots[from];
      sorted[2 * i + 1] = slots[from + 1];
    }
    for (int start = 0, end = 1, fetched = 0; start < count; start = end++) {
      if (start >= fetched) {
        fetched = Math.min(count, start + KEYS_AHEAD);
        for (int ahead = start; ahead < fetched; ahead++) {
          touched += SortedRecords.touch(sorted[2 * ahead]);
        }
      }
      while (end < count && (order[end] ^ order[start]) >>> indexBits == 0) {
        end++;
      }
      if (end - start > 1) {
        BY_COMPARATOR.sort(sorted, start, end, ordering);
      }
      // Equal keys under different prefixes would have lost their order of arrival.
      if (start > 0 && ordering.compare(sorted[2 * start - 2], sorted[2 * start]) >= 0) {
        return null;
      }
    }
    return sorted;
  }

  /** For each record a positive word: the bits of its prefix that tell most, and then its index. */
  private long[] words(ToLongFunction<Object> guess, int indexBits) {
    long[] words = new long[count];
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    for (int i = 0; i < count; i++) {
      words[i] = guess.applyAsLong(keyOf(i)) ^ Long.MIN_VALUE;
      least = Math.min(least, words[i]);
      greatest = Math.max(greatest, words[i]);
    }
    int idleBits = Long.numberOfLeadingZeros(greatest - least);
    for (int i = 0; i < count; i++) {
      words[i] = (words[i] - least) << idleBits >>> (1 + indexBits) << indexBits | i;
    }
    return words;
  }

  /**
   * Deals the words into buckets by their first bits, and sorts each bucket within the CPU's cache.
   */
  private static long[] sortWords(long[] words, int bucketBits) {
    int shift = Long.SIZE - 1 - bucketBits;
    int[] next = new int[(1 << bucketBits) + 1];
    for (long word : words) {
      next[(int) (word >>> shift) + 1]++;
    }
    for (int bucket = 1; bucket < next.length; bucket++) {
      next[bucket] += next[bucket - 1];
    }
    long[] dealt = new long[words.length];
    for (long word : words) {
      dealt[next[(int) (word >>> shift)]++] = word;
    }
    for (int bucket = 0; bucket < next.length - 1; bucket++) {
      Arrays.sort(dealt, bucket == 0 ? 0 : next[bucket - 1], next[bucket]);
    }
    return dealt;
  }
}
