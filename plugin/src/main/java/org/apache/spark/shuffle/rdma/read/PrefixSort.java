package org.apache.spark.shuffle.rdma.read;

import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * A stable sort of records by key, with about one comparison for each where a guess at the ordering
 * holds. The job's comparator confirms every neighbouring pair. If it objects to one, the guess is
 * dropped and the comparator sorts alone.
 */
final class PrefixSort {
  /** The memory that sorting takes for each record: two prefixes and a reference. */
  static final int BYTES_PER_RECORD = 20;

  private static final int MIN_RECORDS = 64;
  private static final int SAMPLED_PAIRS = 48;
  private static final int MAX_BUCKET_BITS = 16;

  private final Tuple2<?, ?>[] records;
  private final int count;
  private final Comparator<Tuple2<?, ?>> byKey;

  private PrefixSort(Tuple2<?, ?>[] records, int count, Comparator<Tuple2<?, ?>> byKey) {
    this.records = records;
    this.count = count;
    this.byKey = byKey;
  }

  /** The first {@code count} records in order, in this array or a new one. */
  static Tuple2<?, ?>[] sorted(Tuple2<?, ?>[] records, int count, Comparator<Object> ordering) {
    PrefixSort sort =
        new PrefixSort(records, count, (left, right) -> ordering.compare(left._1(), right._1()));
    ToLongFunction<Object> guess = count < MIN_RECORDS ? null : sort.plausibleGuess();
    Tuple2<?, ?>[] sorted = guess == null ? null : sort.sortedBy(guess);
    if (sorted != null) {
      return sorted;
    }
    Arrays.sort(records, 0, count, sort.byKey);
    return records;
  }

  /** The first guess, or its reverse, that the comparator agrees with on a sample. */
  private @Nullable ToLongFunction<Object> plausibleGuess() {
    for (ToLongFunction<Object> guess :
        KeyPrefixes.guessesFor(index -> records[index]._1(), count)) {
      SplittableRandom random = new SplittableRandom(count);
      int told = 0;
      int agreement = 0;
      for (int i = 0; i < SAMPLED_PAIRS; i++) {
        Tuple2<?, ?> left = records[random.nextInt(count)];
        Tuple2<?, ?> right = records[random.nextInt(count)];
        int guessed =
            Long.compareUnsigned(guess.applyAsLong(left._1()), guess.applyAsLong(right._1()));
        if (guessed != 0) {
          told++;
          agreement += Integer.signum(guessed) * Integer.signum(byKey.compare(left, right));
        }
      }
      if (told > 0 && Math.abs(agreement) == told) {
        return agreement > 0 ? guess : key -> ~guess.applyAsLong(key);
      }
    }
    return null;
  }

  /** Null if the comparator objects. */
  private Tuple2<?, ?> @Nullable [] sortedBy(ToLongFunction<Object> guess) {
    int indexBits = Integer.SIZE - Integer.numberOfLeadingZeros(count - 1);
    long[] order = sortWords(words(guess, indexBits), Math.min(MAX_BUCKET_BITS, indexBits - 2));
    Tuple2<?, ?>[] sorted = new Tuple2<?, ?>[count];
    long indexMask = (1L << indexBits) - 1;
    for (int i = 0; i < count; i++) {
      sorted[i] = records[(int) (order[i] & indexMask)];
    }
    for (int start = 0, end = 1; start < count; start = end++) {
      while (end < count && (order[end] ^ order[start]) >>> indexBits == 0) {
        end++;
      }
      if (end - start > 1) {
        Arrays.sort(sorted, start, end, byKey);
      }
      // Equal keys under different prefixes would have lost their order of arrival.
      if (start > 0 && byKey.compare(sorted[start - 1], sorted[start]) >= 0) {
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
      words[i] = guess.applyAsLong(records[i]._1()) ^ Long.MIN_VALUE;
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
