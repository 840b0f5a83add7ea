package io.rdmashuffle.it.generator;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rdmashuffle.it.jobs.Seeded;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * A job's input. Each row is a function of its number.
 *
 * @param lengthsVary whether {@code valueBytes} is the mean, or each value's length
 */
record Data(long rows, int maps, Keys keys, Content content, int valueBytes, boolean lengthsVary)
    implements Serializable {
  private static final long MAX_ROWS = 80_000;
  private static final long HUGE_BYTES = 48 << 20;
  private static final int ROW_OVERHEAD_BYTES = 40;

  /** How the rows spread over partitions. */
  enum Keys {
    UNIQUE,
    RISING,
    THOUSAND,
    FEW,
    ONE_HOT
  }

  /** What a codec finds in the values. */
  enum Content {
    NOISE,
    ZEROES,
    HALF_NOISE,
    TEXT,
    REPEATED
  }

  static Data draw(long seed, Site site) {
    Dice dice = new Dice(seed, "data");
    long most = Math.min(site.heapMiB() * 6L / 10, site.diskMiB() * 7L / 10) << 20;
    long bytes =
        switch (dice.oneOf(0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 4, 4)) {
          case 0 -> 0;
          case 1 -> dice.between(1, 20_000);
          case 2 -> dice.between(20_000, 2 << 20);
          case 3 -> dice.between(2 << 20, 32 << 20);
          default -> dice.between(most / 3, most);
        };
    int drawn = dice.oneOf(0, 8, 8, 100, 100, 980, 4000, 33_000, 100_000, 1_200_000);
    int valueBytes = (int) Math.max(Math.min(drawn, bytes), bytes / MAX_ROWS - ROW_OVERHEAD_BYTES);
    return new Data(
        (bytes + valueBytes + ROW_OVERHEAD_BYTES - 1) / (valueBytes + ROW_OVERHEAD_BYTES),
        dice.oneOf(1, 1, 2, 2, 3, 4, 9),
        dice.oneOf(List.of(Keys.values())),
        dice.percent(40) ? Content.NOISE : dice.oneOf(List.of(Content.values())),
        valueBytes,
        dice.percent(40));
  }

  /** Too much for an operator that holds a whole group or partition. */
  boolean isHuge() {
    return rows * valueBytes > HUGE_BYTES;
  }

  long key(long row) {
    long scrambled = Seeded.scramble(row) >>> 24;
    return switch (keys) {
      case UNIQUE -> scrambled;
      case RISING -> row;
      case THOUSAND -> scrambled % 1000;
      case FEW -> row % 7;
      case ONE_HOT -> scrambled % 10 == 0 ? scrambled : 3;
    };
  }

  byte[] value(long row) {
    int length =
        lengthsVary ? Math.floorMod(Seeded.scramble(~row), 2 * valueBytes + 1) : valueBytes;
    return switch (content) {
      case NOISE -> Seeded.bytes(row, length);
      case ZEROES -> new byte[length];
      case HALF_NOISE -> Arrays.copyOf(Seeded.bytes(row, length / 2), length);
      case TEXT ->
          Arrays.copyOf(("row " + row + ", ").repeat(length / 7 + 1).getBytes(US_ASCII), length);
      case REPEATED -> Seeded.bytes(row % 3, length);
    };
  }
}
