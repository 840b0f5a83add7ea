package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.util.SerialTimers;
import io.rdmashuffle.util.WeightedLruCache;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Tells one host service which shuffles this executor is reading, a few times a minute and not for
 * each task. Only the first tasks wait for the answer, since the service may have outputs to
 * register.
 */
final class ReadAnnouncements {
  private static final long RENEWAL_NANOS = Message.Reading.LASTS.toNanos() / 5;
  private static final Duration PATIENCE = Message.Reading.LONGEST_WAIT.plusSeconds(1);

  private record Announcement(long nanos, CompletableFuture<Void> ready) {}

  private final Peer service;
  private final SerialTimers timers;
  private final WeightedLruCache<Integer, Announcement> latest =
      new WeightedLruCache<>(DirectoryLayout.SLOTS);

  /** While the last one went unanswered, no task waits for the next. */
  private boolean unanswered;

  ReadAnnouncements(Peer service, SerialTimers timers) {
    this.service = service;
    this.timers = timers;
  }

  /** Fails only if there is no session. Without an answer the directory is still of use. */
  CompletableFuture<Void> announce(int shuffleId) {
    Announcement last = latest.get(shuffleId);
    long age =
        last == null || last.ready.isCompletedExceptionally()
            ? Long.MAX_VALUE
            : timers.nanoTime() - last.nanos;
    if (last != null && age < RENEWAL_NANOS) {
      return last.ready;
    }
    CompletableFuture<Void> answered =
        service.use(
            session ->
                timers
                    .within(PATIENCE, "Announcing", session.announceRead(shuffleId))
                    .handle(
                        (answer, thrown) -> {
                          unanswered = thrown != null;
                          return null;
                        }));
    CompletableFuture<Void> ready =
        last != null && age < Message.Reading.LASTS.toNanos()
            ? last.ready
            : unanswered ? CompletableFuture.completedFuture(null) : answered;
    latest.put(shuffleId, new Announcement(timers.nanoTime(), ready), 1);
    return ready;
  }
}
