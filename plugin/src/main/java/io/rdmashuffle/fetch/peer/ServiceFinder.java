package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Knows which host service one executor has named. The executor writes its endpoint record anew
 * whenever a service starts or stops, so this gets the record again, behind the tasks' backs, while
 * it has no service that works.
 */
public final class ServiceFinder {
  private static final int MAX_PAUSE_DOUBLINGS = 5;

  /** With a fallback, no task waits longer to learn whether there is a service. */
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  private final PeerContext context;
  private final PeerTable table;
  private final Supplier<CompletableFuture<Serving>> lookUp;

  private @Nullable Serving named;
  private long lookedUpNanos;
  private int fruitlessLookups;

  /** Of the record that the executor left behind. */
  private @Nullable CompletableFuture<Serving> lastLookup;

  /** Whatever record {@code lookUp} gets must reach {@link #learn} first. */
  ServiceFinder(PeerContext context, PeerTable table, Supplier<CompletableFuture<Serving>> lookUp) {
    this.context = context;
    this.table = table;
    this.lookUp = lookUp;
  }

  void learn(Serving executor) {
    fruitlessLookups = Objects.equals(named, executor.service()) ? fruitlessLookups : 0;
    named = executor.service();
    lookedUpNanos = context.timers().nanoTime();
  }

  /**
   * The service, for blocks that the executor could stage too. Null unless it has worked lately.
   */
  public @Nullable Peer ifWorthAsking() {
    Peer service = service().filter(each -> !each.isShunned()).orElse(null);
    if (service == null && isDueForLookup()) {
      lookUpAgain();
    }
    return service;
  }

  /**
   * The service, if there is one, for blocks that the executor cannot serve for this reason. Never
   * fails.
   */
  public CompletableFuture<Optional<Peer>> inPlaceOfWriter(UnavailableException why) {
    boolean hasFallback = context.options().hasFallback();
    if (why.fallbackCause() != Counter.FALLBACKS_OWNER_ENDED) {
      // It lies behind the same link, which is not worth a second wait.
      boolean slow = why.fallbackCause() == Counter.FALLBACKS_SLOW;
      return CompletableFuture.completedFuture(
          service().filter(each -> !hasFallback || (!slow && each.isConnected())));
    }
    if (!context.lookup().recordsOutliveOwners()) {
      return CompletableFuture.completedFuture(service());
    }
    if (lastLookup == null
        || (lastLookup.isCompletedExceptionally() && (!hasFallback || isDueForLookup()))) {
      lastLookup =
          hasFallback
              ? context.timers().within(PATIENCE, "Asking", lookUpAgain().copy())
              : lookUpAgain();
    }
    return lastLookup.handle((record, thrown) -> service());
  }

  /** Ends the wait for a record, whose deadline ends with the endpoint's timers. */
  void stop() {
    if (lastLookup != null) {
      lastLookup.completeExceptionally(Peer.stopping());
    }
  }

  private boolean isDueForLookup() {
    long pause =
        context.options().retryAfter().toNanos() << Math.min(fruitlessLookups, MAX_PAUSE_DOUBLINGS);
    return context.timers().nanoTime() - lookedUpNanos >= pause;
  }

  private CompletableFuture<Serving> lookUpAgain() {
    fruitlessLookups++;
    lookedUpNanos = context.timers().nanoTime();
    return table.isClosed() ? CompletableFuture.failedFuture(Peer.stopping()) : lookUp.get();
  }

  private Optional<Peer> service() {
    return Optional.ofNullable(named).map(table::service);
  }
}
