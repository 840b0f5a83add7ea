package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.util.Futures;
import org.jspecify.annotations.Nullable;

/**
 * Judges one owner for all tasks. A peer that cannot be reached, fails twice running or stays slow
 * is <em>down</em>, and is left alone for a pause that doubles each time.
 */
public final class PeerHealth {
  private static final int FAILURES_UNTIL_DOWN = 2;
  private static final int SLOW_TRANSFERS_UNTIL_DOWN = 16;
  private static final int MAX_PAUSE_DOUBLINGS = 5;

  private final PeerId id;
  private final PeerContext context;
  private @Nullable UnavailableException down;
  private long retryAtNanos;
  private int timesDown;
  private int failures;
  private int slowTransfers;

  PeerHealth(PeerId id, PeerContext context) {
    this.id = id;
    this.context = context;
  }

  /** The reason to give when a peer's READs have failed too often. */
  public static UnavailableException readsKeepFailing(PeerId id, Throwable last) {
    return new UnavailableException(
        Counter.FALLBACKS_READ_FAILED,
        "Reading from %s keeps failing (%s). Check its log, and the network."
            .formatted(id, Futures.unwrap(last).getMessage()));
  }

  /** Call when blocks have arrived, with the time that the peer took. */
  public void served(long nanos) {
    assert context.serial().isCurrent();
    failures = 0;
    long slowNanos = context.options().readTimeout().toNanos() / 4;
    slowTransfers = nanos > slowNanos ? slowTransfers + 1 : 0;
    if (slowTransfers == 0) {
      timesDown = 0;
    } else if (slowTransfers >= SLOW_TRANSFERS_UNTIL_DOWN && context.options().hasFallback()) {
      markDown(
          new UnavailableException(
              Counter.FALLBACKS_SLOW,
              "Transfers from %s keep taking over %s ms. Check the link for loss and congestion."
                  .formatted(id, slowNanos / 1_000_000)));
    }
  }

  void sessionFailed(Throwable thrown) {
    if (++failures >= FAILURES_UNTIL_DOWN) {
      markDown(readsKeepFailing(id, thrown));
    }
  }

  void connected() {
    down = null;
  }

  void markDown(UnavailableException why) {
    assert context.serial().isCurrent();
    long pause = context.options().retryAfter().toNanos();
    retryAtNanos =
        context.timers().nanoTime() + (pause << Math.min(timesDown++, MAX_PAUSE_DOUBLINGS));
    slowTransfers = 0;
    down = why;
  }

  /**
   * Why work for the peer fails at once, or null. Without a fallback it is worth a try while it
   * lives.
   */
  @Nullable UnavailableException whyAvoided() {
    return context.options().hasFallback() || hasEnded() ? down : null;
  }

  boolean isDueForRetry() {
    return context.timers().nanoTime() - retryAtNanos >= 0;
  }

  /** Such a peer is gone, and not failing. */
  boolean hasEnded() {
    return down != null && down.fallbackCause() == Counter.FALLBACKS_OWNER_ENDED;
  }

  String problem() {
    return down == null ? "" : String.valueOf(down.getMessage());
  }
}
