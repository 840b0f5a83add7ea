package io.rdmashuffle.it.generator;

import java.util.List;
import java.util.SplittableRandom;

/** The draws of one seed for one purpose, so that a new draw for another leaves them alone. */
final class Dice {
  private final SplittableRandom random;

  Dice(long seed, String purpose) {
    random = new SplittableRandom(new SplittableRandom(seed).nextLong() + purpose.hashCode());
  }

  boolean percent(int chance) {
    return random.nextInt(100) < chance;
  }

  /** Repeat a choice to make it likelier. */
  int oneOf(int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Each doubling is as likely as any other. */
  long between(long least, long most) {
    return Math.round(least * Math.pow((double) most / least, random.nextDouble()));
  }
}
