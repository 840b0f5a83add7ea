package org.apache.spark.shuffle.rdma.sort;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;
import scala.Product2;

/**
 * Guesses at a job's ordering, as 64 bits for each key that compare as unsigned numbers. Keys that
 * share their first bytes or characters are told apart by those that follow.
 */
final class KeyPrefixes {
  private static final long SIGN_BITS = 0x8080808080808080L;
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private KeyPrefixes() {}

  /** The guesses for these keys, likeliest first. Each gives 0 for a key of another type. */
  static List<ToLongFunction<Object>> guessesFor(IntFunction<Object> keys, int count) {
    Object first = keys.apply(0);
    if (first instanceof byte[] bytes) {
      int shared = sharedBytes(bytes, keys, count);
      return List.of(key -> ofBytes(key, shared, 0), key -> ofBytes(key, shared, SIGN_BITS));
    }
    if (first instanceof String text) {
      int shared = sharedChars(text, keys, count);
      int bits =
          text.chars().skip(shared).limit(4).anyMatch(letter -> letter > 0xff)
              ? Character.SIZE
              : Byte.SIZE;
      return List.of(key -> ofString(key, shared, bits));
    }
    if (first instanceof Double || first instanceof Float) {
      return List.of(key -> key instanceof Number number ? ofDouble(number.doubleValue()) : 0);
    }
    if (first instanceof Long
        || first instanceof Integer
        || first instanceof Short
        || first instanceof Byte) {
      return List.of(key -> key instanceof Number number ? number.longValue() ^ Long.MIN_VALUE : 0);
    }
    if (first instanceof Product2) {
      return guessesFor(index -> firstOf(keys.apply(index)), count).stream()
          .<ToLongFunction<Object>>map(guess -> key -> guess.applyAsLong(firstOf(key)))
          .toList();
    }
    return List.of();
  }

  /** Pairs are the keys of a secondary sort. */
  private static Object firstOf(Object key) {
    return key instanceof Product2<?, ?> pair ? pair._1() : key;
  }

  private static int sharedBytes(byte[] first, IntFunction<Object> keys, int count) {
    int shared = first.length;
    for (int i = 1; i < count && shared > 0; i++) {
      if (keys.apply(i) instanceof byte[] other) {
        int differs = Arrays.mismatch(first, 0, shared, other, 0, Math.min(shared, other.length));
        shared = differs < 0 ? shared : differs;
      }
    }
    return shared;
  }

  private static int sharedChars(String first, IntFunction<Object> keys, int count) {
    int shared = first.length();
    for (int i = 1; i < count && shared > 0; i++) {
      if (keys.apply(i) instanceof String other) {
        int same = 0;
        while (same < Math.min(shared, other.length())
            && other.charAt(same) == first.charAt(same)) {
          same++;
        }
        shared = same;
      }
    }
    return shared;
  }

  private static long ofBytes(Object key, int from, long flippedBits) {
    if (!(key instanceof byte[] bytes)) {
      return 0;
    }
    if (bytes.length - from >= Long.BYTES) {
      return (long) WORDS.get(bytes, from) ^ flippedBits;
    }
    long prefix = 0;
    for (int i = from; i < from + Long.BYTES; i++) {
      prefix = prefix << Byte.SIZE | (i < bytes.length ? (bytes[i] ^ flippedBits) & 0xff : 0);
    }
    return prefix;
  }

  private static long ofString(Object key, int from, int bitsPerChar) {
    if (!(key instanceof String text)) {
      return 0;
    }
    long prefix = 0;
    for (int i = from, used = 0; used < Long.SIZE && i < text.length(); i++, used += bitsPerChar) {
      long letter = text.charAt(i);
      if (letter >>> bitsPerChar != 0) {
        // Too wide for its place: it sorts after all narrower ones, whatever follows.
        return prefix | -1L >>> used;
      }
      prefix |= letter << (Long.SIZE - bitsPerChar - used);
    }
    return prefix;
  }

  /** Adding zero makes both zeroes one, which some orderings hold equal. */
  private static long ofDouble(double value) {
    long bits = Double.doubleToLongBits(value + 0.0);
    return bits ^ (bits >> 63 | Long.MIN_VALUE);
  }
}
