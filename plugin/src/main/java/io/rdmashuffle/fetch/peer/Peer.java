package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.util.AsyncSemaphore;
import io.rdmashuffle.util.Futures;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One executor or host service, as all tasks of this executor see it. It keeps one session open
 * while there is work. Work for a peer that is down fails at once, and the peer is tried again
 * behind the tasks' backs.
 */
public final class Peer {
  /** For a service's answer that a task could do without. */
  private static final Duration PATIENCE = Message.Reading.LONGEST_WAIT.plusSeconds(5);

  private final PeerId id;
  private final PeerContext context;
  private final PeerTable table;
  private final PeerHealth health;
  private final PagingHealth pagingHealth;
  private final PeerRecords records;
  private final PeerDialer dialer;
  private final ServiceFinder hostService;

  /** Null for an executor. */
  private final @Nullable ReadAnnouncements announcements;

  /** Keeps this executor to its share of the owner's windows, which each answer names. */
  private final AsyncSemaphore staging;

  private @Nullable PeerSession session;

  /** The latest session's. It outlasts the session, since blocks are planned before connecting. */
  private @Nullable PagedReader paged;

  private @Nullable CompletableFuture<PeerSession> connecting;
  private int users;
  private long shunnedUntilNanos;

  /** A service comes with its record. That of an executor is looked up. */
  Peer(PeerId id, PeerContext context, PeerTable table, @Nullable Serving ofService) {
    this.id = id;
    this.context = context;
    this.table = table;
    this.health = new PeerHealth(id, context);
    this.pagingHealth = new PagingHealth(id, context);
    this.staging = new AsyncSemaphore(context.serial(), Message.MIN_OPEN_REQUESTS);
    this.records = new PeerRecords(id, context, ofService, this::learn);
    this.dialer = new PeerDialer(id, context, records, pagingHealth, staging::resize);
    this.hostService = new ServiceFinder(context, table, records::lookUp);
    this.announcements = ofService == null ? null : new ReadAnnouncements(this, context.timers());
    this.shunnedUntilNanos = context.timers().nanoTime();
  }

  private void learn(Serving record) {
    hostService.learn(record);
  }

  public ServiceFinder hostService() {
    return hostService;
  }

  /** Call before a look at the directory, which is worth waiting for the result. */
  public CompletableFuture<Void> announceRead(int shuffleId) {
    return announcements == null
        ? CompletableFuture.completedFuture(null)
        : announcements.announce(shuffleId);
  }

  /** Call as a shuffle's blocks arrive. */
  public void renewRead(int shuffleId) {
    if (announcements != null) {
      announcements.announce(shuffleId);
    }
  }

  /**
   * For a job that tasks can do without. It fails if it is slow, and after a failure no task asks
   * for a while.
   */
  public <T> CompletableFuture<T> optionally(CompletableFuture<T> job) {
    return context
        .timers()
        .within(PATIENCE, "Asking " + id, job.copy())
        .whenComplete((value, thrown) -> shunAfter(thrown));
  }

  /**
   * Call with the outcome of work that tasks can do without. Evictions are routine, and do not
   * count.
   */
  public void shunAfter(@Nullable Throwable thrown) {
    if (thrown != null
        && (FailureKind.blamesWire(thrown)
            || Futures.unwrap(thrown) instanceof UnavailableException)) {
      shunnedUntilNanos = context.timers().nanoTime() + context.options().retryAfter().toNanos();
    }
  }

  boolean isConnected() {
    return session != null && session.rails.isOpen();
  }

  public boolean isShunned() {
    return context.timers().nanoTime() - shunnedUntilNanos < 0;
  }

  public PeerId id() {
    return id;
  }

  public PeerHealth health() {
    return health;
  }

  /** The most that the owner stages at once, as far as is known. */
  public int windowBytes() {
    return records.windowBytes();
  }

  /** What READs of its paged regions must start at multiples of, or 0 if those must be staged. */
  public int pagedAlignment() {
    return paged == null ? 0 : paged.alignment();
  }

  /** Runs a job on a session, connecting first if need be. */
  public <T> CompletableFuture<T> use(Function<PeerSession, CompletableFuture<T>> job) {
    assert context.serial().isCurrent();
    users++;
    return connected()
        .thenCompose(on -> job.apply(on).whenComplete((value, thrown) -> judge(on, thrown)))
        .whenComplete(
            (value, thrown) -> {
              if (--users == 0) {
                table.admitWaiting();
              }
            });
  }

  /** The same for a job that makes a request of the owner, of which only a few run at once. */
  public <T> CompletableFuture<T> useForStaging(Function<PeerSession, CompletableFuture<T>> job) {
    return staging.pass(() -> use(job));
  }

  boolean isIdle() {
    return users == 0 && connecting == null;
  }

  void disconnect() {
    assert context.serial().isCurrent();
    if (session != null) {
      session.rails.close();
      session = null;
    }
  }

  /** Fails those who wait for a session, whose deadline ends with the endpoint's timers. */
  void stop() {
    disconnect();
    hostService.stop();
    if (connecting != null) {
      connecting.completeExceptionally(stopping());
    }
  }

  static UnavailableException stopping() {
    return new UnavailableException(Counter.FALLBACKS_NO_TRANSPORT, "This executor is stopping.");
  }

  PeerStatus status() {
    List<Connection> open = session == null ? List.of() : session.rails.connections();
    return new PeerStatus(
        id,
        open.isEmpty() ? "" : open.get(0).kind().toString(),
        open.stream().map(Connection::qpNum).toList(),
        health.problem());
  }

  private CompletableFuture<PeerSession> connected() {
    if (table.isClosed()) {
      return CompletableFuture.failedFuture(stopping());
    }
    UnavailableException why = health.whyAvoided();
    if (why != null) {
      if (health.isDueForRetry()) {
        connect();
      }
      return CompletableFuture.failedFuture(why);
    }
    return session != null && isConnected()
        ? CompletableFuture.completedFuture(session)
        : connect();
  }

  private CompletableFuture<PeerSession> connect() {
    if (connecting != null) {
      return connecting;
    }
    disconnect();
    CompletableFuture<PeerSession> shared = new CompletableFuture<>();
    connecting = shared;
    CompletableFuture<Void> admitted = new CompletableFuture<>();
    if (context.options().hasFallback()) {
      context
          .timers()
          .within(context.options().connectTimeout(), "Its turn", admitted)
          .whenComplete((done, thrown) -> stopWaiting(shared, thrown));
    }
    dialer
        .whileAlive(
            () ->
                table.admit(
                    this,
                    () -> {
                      admitted.complete(null);
                      return dialer.dial();
                    }))
        .whenComplete(
            (made, thrown) -> {
              admitted.complete(null);
              finishConnecting(shared, made, thrown);
            });
    return shared;
  }

  private void finishConnecting(
      CompletableFuture<PeerSession> shared, PeerSession made, @Nullable Throwable thrown) {
    connecting = null;
    if (thrown == null) {
      context.counters().add(Counter.CONNECTS, 1);
      session = made;
      paged = made.paged();
      health.connected();
      shared.complete(made);
    } else {
      UnavailableException why = (UnavailableException) Futures.unwrap(thrown);
      health.markDown(why);
      shared.completeExceptionally(why);
    }
    table.admitWaiting();
  }

  /** Silent peers can hold up the queue for long. The attempt stays in it, and no task waits. */
  private void stopWaiting(CompletableFuture<PeerSession> shared, @Nullable Throwable late) {
    if (late != null) {
      dialer
          .explained(
              new UnavailableException(
                  Counter.FALLBACKS_UNREACHABLE,
                  ("Connecting to %s waits behind other peers. Check the network with the doctor, or"
                          + " raise spark.shuffle.rdma.maxConcurrentConnects and maxPeers.")
                      .formatted(id)))
          .whenComplete((none, why) -> shared.completeExceptionally(Futures.unwrap(why)));
    }
  }

  /** Many jobs fail with one session, which counts once. */
  private void judge(PeerSession used, @Nullable Throwable thrown) {
    if (thrown != null && used == session && FailureKind.blamesWire(thrown)) {
      disconnect();
      if (used.paged().hasUnfinishedReads()) {
        pagingHealth.brokeSession(thrown);
      } else {
        health.sessionFailed(thrown);
      }
    }
  }
}
