package io.rdmashuffle.service;

import java.util.HashMap;
import java.util.Map;

/**
 * Bounds something that users can make the service hold. A user gets more only while it holds no
 * more than is left, so one user can have half of it, and whoever comes next finds room.
 * Thread-safe.
 */
public final class Quota {
  private final long limit;
  private final Map<Integer, Long> held = new HashMap<>();
  private long total;

  public Quota(long limit) {
    this.limit = limit;
  }

  static boolean allows(long held, long total, long limit) {
    return held <= limit - total;
  }

  public synchronized boolean take(int user, long amount) {
    boolean allowed = allows(held.getOrDefault(user, 0L) + amount, total + amount, limit);
    if (allowed) {
      held.merge(user, amount, Long::sum);
      total += amount;
    }
    return allowed;
  }

  /** Whether this user has most of what it can get. */
  synchronized boolean isNearlySpent(int user) {
    return held.getOrDefault(user, 0L) >= (limit - total) * 3 / 4;
  }

  public synchronized void giveBack(int user, long amount) {
    held.computeIfPresent(user, (unused, before) -> before == amount ? null : before - amount);
    total -= amount;
  }
}
