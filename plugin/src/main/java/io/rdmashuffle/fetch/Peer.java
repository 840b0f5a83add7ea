package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.protocol.ProtocolException;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One owner, as all tasks of this executor see it: its endpoint record, its session and its health.
 *
 * <p>A peer that cannot be reached, fails twice running or stays slow is <em>down</em>: work for it
 * fails at once. After a pause, which doubles each time, it is tried again behind the tasks' backs.
 */
final class Peer {
  private static final int MAX_STAGING_REQUESTS = 4;
  private static final int FAILURES_UNTIL_DOWN = 2;
  private static final int SLOW_TRANSFERS_UNTIL_DOWN = 16;
  private static final int MAX_PAUSE_DOUBLINGS = 5;

  final PeerId id;

  /** Bounds how many of the owner's windows and receive buffers this executor occupies. */
  final Gate staging;

  private final Context context;
  private final Peers peers;
  private @Nullable Serving record;
  private @Nullable Session session;
  private @Nullable CompletableFuture<Session> connecting;
  private @Nullable Unavailable down;
  private long retryAtNanos;
  private int timesDown;
  private int failures;
  private int slowTransfers;
  private int users;

  Peer(PeerId id, Context context, Peers peers) {
    this.id = id;
    this.context = context;
    this.peers = peers;
    this.staging = new Gate(context.serial(), MAX_STAGING_REQUESTS);
  }

  /** Runs a job on a session, connecting first if need be. It may fail with {@link Unavailable}. */
  <T> CompletableFuture<T> use(Function<Session, CompletableFuture<T>> job) {
    users++;
    return connected()
        .thenCompose(on -> job.apply(on).whenComplete((value, thrown) -> judge(on, thrown)))
        .whenComplete(
            (value, thrown) -> {
              if (--users == 0) {
                peers.admitWaiting();
              }
            });
  }

  /** Call when blocks have arrived, with the time that the peer took. */
  void served(long nanos) {
    failures = 0;
    long slowNanos = context.options().readTimeout().toNanos() / 4;
    slowTransfers = nanos > slowNanos ? slowTransfers + 1 : 0;
    if (slowTransfers == 0) {
      timesDown = 0;
    } else if (slowTransfers >= SLOW_TRANSFERS_UNTIL_DOWN && hasFallback()) {
      markDown(
          Cause.SLOW,
          "Transfers from %s keep taking over %s ms. Check the link for loss and congestion."
              .formatted(id, slowNanos / 1_000_000));
    }
  }

  /** The most that the owner stages at once, as far as is known. */
  int windowBytes() {
    return record == null ? Serving.MIN_WINDOW_BYTES : record.windowBytes();
  }

  boolean isIdle() {
    return users == 0 && connecting == null;
  }

  void disconnect() {
    if (session != null) {
      session.rails().close();
      session = null;
    }
  }

  /** Fails those who wait for a session, whose deadline ends with the endpoint's timers. */
  void stop() {
    disconnect();
    if (connecting != null) {
      connecting.completeExceptionally(stopping());
    }
  }

  private static Unavailable stopping() {
    return new Unavailable(Cause.NO_TRANSPORT, "This executor is stopping.");
  }

  PeerStatus status() {
    List<Connection> open = session == null ? List.of() : session.rails().connections();
    return new PeerStatus(
        id,
        open.isEmpty() ? "" : open.get(0).kind().toString(),
        open.stream().map(Connection::qpNum).toList(),
        down == null ? "" : String.valueOf(down.getMessage()));
  }

  private boolean hasFallback() {
    return !context.options().retryAfter().isZero();
  }

  private CompletableFuture<Session> connected() {
    if (peers.isClosed()) {
      return CompletableFuture.failedFuture(stopping());
    }
    Unavailable why = down;
    if (why != null && hasFallback()) {
      if (context.nanoTime() - retryAtNanos >= 0) {
        connect();
      }
      return CompletableFuture.failedFuture(why);
    }
    if (session != null && session.rails().isOpen()) {
      return CompletableFuture.completedFuture(session);
    }
    return connect();
  }

  private CompletableFuture<Session> connect() {
    if (connecting != null) {
      return connecting;
    }
    disconnect();
    CompletableFuture<Session> shared = new CompletableFuture<>();
    connecting = shared;
    CompletableFuture<Void> admitted = new CompletableFuture<>();
    if (hasFallback()) {
      context
          .within(context.options().connectTimeout(), "Its turn", admitted)
          .whenComplete((done, thrown) -> stopWaiting(shared, thrown));
    }
    peers
        .admit(
            this,
            () -> {
              admitted.complete(null);
              return record().thenCompose(found -> openSession(found, 0));
            })
        .whenComplete(
            (made, thrown) -> {
              connecting = null;
              if (thrown == null) {
                context.stats().add(FetchStats.Event.CONNECTS, 1);
                session = made;
                down = null;
                shared.complete(made);
              } else {
                record = null;
                shared.completeExceptionally(connectFailed(Serial.unwrap(thrown)));
              }
              peers.admitWaiting();
            });
    return shared;
  }

  /** Silent peers can hold up the queue for long. The attempt stays in it, and no task waits. */
  private void stopWaiting(CompletableFuture<Session> shared, @Nullable Throwable late) {
    if (late != null) {
      shared.completeExceptionally(
          new Unavailable(
              Cause.UNREACHABLE,
              ("Connecting to %s waits behind other peers. Check the network with the doctor, or"
                      + " raise spark.shuffle.rdma.maxConcurrentConnects and maxPeers.")
                  .formatted(id)));
    }
  }

  private CompletableFuture<Serving> record() {
    if (record != null) {
      return CompletableFuture.completedFuture(record);
    }
    CompletableFuture<byte[]> lookup = context.serial().adopt(context.host().endpointRecordOf(id));
    return context
        .within(context.options().connectTimeout(), "Getting its endpoint record", lookup)
        .thenCompose(this::decode);
  }

  private CompletableFuture<Serving> decode(byte[] bytes) {
    try {
      EndpointRecord found = EndpointRecords.decode(bytes);
      if (!found.executorId().equals(id.executorId())) {
        throw new Unavailable(
            Cause.UNREACHABLE, "The endpoint record of " + id + " is that of another executor.");
      }
      if (found instanceof EndpointRecord.Absent absent) {
        throw new Unavailable(
            Cause.PEER_HAS_NO_TRANSPORT, "No transport runs in " + id + ". " + absent.reason());
      }
      record = (Serving) found;
      return CompletableFuture.completedFuture(record);
    } catch (ProtocolException | Unavailable e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** Tries the kinds of transport that both ends have, best first, from this one on. */
  private CompletableFuture<Session> openSession(Serving found, int choice) {
    List<Kind> ours = context.endpoint().kinds();
    List<List<Address>> choices =
        ours.stream()
            .map(kind -> found.addresses().stream().filter(each -> each.kind() == kind).toList())
            .filter(addresses -> !addresses.isEmpty())
            .toList();
    if (choices.isEmpty()) {
      return CompletableFuture.failedFuture(
          new Unavailable(
              Cause.PEER_HAS_NO_TRANSPORT,
              "This executor has %s, and %s listens on %s. Give them a transport in common."
                  .formatted(ours, id, found.addresses())));
    }
    CompletableFuture<Session> attempt = Session.open(context, found, choices.get(choice));
    return choice + 1 == choices.size()
        ? attempt
        : attempt.exceptionallyCompose(thrown -> openSession(found, choice + 1));
  }

  private Unavailable connectFailed(Throwable cause) {
    if (cause instanceof Unavailable known) {
      return markDown(known.why(), String.valueOf(known.getMessage()));
    }
    if ((cause instanceof ProtocolException malformed && malformed.isOtherVersion())
        || (cause instanceof TransportException e && e.reason() == Reason.VERSION)) {
      return markDown(Cause.VERSION, "Cannot connect to " + id + ". " + cause.getMessage());
    }
    return markDown(
        Cause.UNREACHABLE,
        ("Cannot connect to %s (%s). If that executor is alive, check the network between the two"
                + " hosts with the doctor.")
            .formatted(id, cause.getMessage()));
  }

  /** Many jobs fail with one session, which counts once. */
  private void judge(Session used, @Nullable Throwable thrown) {
    if (thrown != null && used == session && Fault.blamesWire(thrown)) {
      disconnect();
      if (++failures >= FAILURES_UNTIL_DOWN) {
        markDown(Cause.READ_FAILED, readsKeepFailing(thrown));
      }
    }
  }

  String readsKeepFailing(Throwable last) {
    return "Reading from %s keeps failing (%s). Check that executor's log, and the network."
        .formatted(id, Serial.unwrap(last).getMessage());
  }

  private Unavailable markDown(Cause cause, String message) {
    long pause = context.options().retryAfter().toNanos();
    retryAtNanos = context.nanoTime() + (pause << Math.min(timesDown++, MAX_PAUSE_DOUBLINGS));
    slowTransfers = 0;
    Unavailable why = new Unavailable(cause, message);
    down = why;
    return why;
  }
}
