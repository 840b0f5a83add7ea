package io.rdmashuffle.transport;

import io.rdmashuffle.transport.Connector.Route;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * All connections to one peer, used as one. Every method is thread-safe and none blocks.
 *
 * <p>A large READ is striped over the rails, and small ones take turns. When a rail fails, its
 * READs move to the others, and later use connects it again. Once no rail is left this object is
 * spent: connect anew. Unlike a connection's, its operations complete in any order.
 */
public final class Rails implements AutoCloseable {
  private static final Log LOG = Log.of(Rails.class);
  private static final long RECONNECT_PAUSE_NANOS = 1_000_000_000;

  private static final class Rail {
    final Route route;
    @Nullable Connection connection;
    boolean connecting;
    long notBeforeNanos;

    Rail(Route route) {
      this.route = route;
    }
  }

  private final Connector connector;
  private final Scheduler scheduler;
  private final Token token;
  private final ConnectionHandler handler;
  private final Duration connectTimeout;
  private final List<Rail> rails;
  private final MessageRails messageRails;
  private final CompletableFuture<Rails> firstRail = new CompletableFuture<>();
  private final AtomicInteger turn = new AtomicInteger();
  private volatile List<Connection> connected = List.of();
  private boolean closed;

  Rails(
      Connector connector,
      Scheduler scheduler,
      List<Route> routes,
      Token token,
      ConnectionHandler handler,
      Duration connectTimeout) {
    this.connector = connector;
    this.scheduler = scheduler;
    this.token = token;
    this.handler = handler;
    this.connectTimeout = connectTimeout;
    this.rails = routes.stream().map(Rail::new).toList();
    this.messageRails = new MessageRails(this, scheduler);
  }

  CompletableFuture<Rails> start() {
    rails.forEach(rail -> rail.connecting = true);
    rails.forEach(this::connect);
    return firstRail;
  }

  /** What carries every rail. */
  public Kind kind() {
    return rails.get(0).route.transport().kind();
  }

  /** How many rails there are when all is well. */
  public int width() {
    return rails.size();
  }

  /** The connections that are open now. */
  public List<Connection> connections() {
    List<Connection> all = connected;
    for (Connection connection : all) {
      if (!connection.isOpen()) {
        return all.stream().filter(Connection::isOpen).toList();
      }
    }
    return all;
  }

  /** Whether any rail is open. */
  public boolean isOpen() {
    return !connections().isEmpty();
  }

  /** The least over the rails that have connected. See {@link ReadChain#requirePathMtu}. */
  @Internal
  public int pathMtuBytes() {
    int least = Integer.MAX_VALUE;
    for (Connection connection : connected) {
      least = Math.min(least, connection.pathMtuBytes());
    }
    return least;
  }

  /**
   * READs as {@link Connection#read(ReadChain, Duration)} does, with the same rules for memory. It
   * completes when every part has. It fails if the peer refuses a part, the deadline passes or no
   * rail is left.
   */
  public CompletableFuture<Completion> read(ReadChain chain, Duration timeout) {
    if (rails.size() == 1) {
      return connected.get(0).read(chain, timeout);
    }
    reconnectFailedRails();
    return new StripedRead(this, scheduler, chain, scheduler.deadlineAfter(timeout)).start();
  }

  /**
   * Sends as {@link Connection#send} does, on one rail. It never moves to another, which might
   * deliver the message twice.
   */
  public CompletableFuture<Completion> send(ByteBuffer message, Duration timeout) {
    reconnectFailedRails();
    return nextConnection().send(message, timeout);
  }

  /**
   * Sends like {@link #send}, but where a connection keeps messages in order with READs, on one
   * that carries none of {@link #read}'s. The first call makes those connections.
   */
  @Internal
  public CompletableFuture<Completion> sendApart(ByteBuffer message, Duration timeout) {
    if (!rails.get(0).route.transport().ordersMessagesWithReads() || !isOpen()) {
      return send(message, timeout);
    }
    connected.forEach(Connection::markUsed);
    return messageRails.send(message, timeout);
  }

  /** Connects the same routes once more, if both sides have room to spare. */
  CompletableFuture<Rails> connectAgain() {
    List<Route> routes = rails.stream().map(rail -> rail.route.asOptional()).toList();
    return new Rails(connector, scheduler, routes, token, handler, connectTimeout).start();
  }

  /** Closes every rail. Closing twice is harmless. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    connected.forEach(Connection::close);
    messageRails.close();
  }

  /**
   * The open connection whose turn it is or, with none open, a closed one that fails its work. What
   * follows from a completion stays on that thread's rail if it is free, which wakes no other.
   */
  Connection nextConnection() {
    List<Connection> open = connections();
    for (Connection connection : open) {
      if (connection.isFreeOnThisThread()) {
        return connection;
      }
    }
    return open.isEmpty()
        ? connected.get(0)
        : open.get(Math.floorMod(turn.getAndIncrement(), open.size()));
  }

  private void reconnectFailedRails() {
    int open = connections().size();
    if (open == 0 || open == rails.size()) {
      return;
    }
    List<Rail> due = new ArrayList<>();
    synchronized (this) {
      for (Rail rail : rails) {
        boolean down = rail.connection == null || !rail.connection.isOpen();
        if (down
            && !closed
            && !rail.connecting
            && scheduler.nanoTime() - rail.notBeforeNanos >= 0) {
          rail.connecting = true;
          due.add(rail);
        }
      }
    }
    due.forEach(this::connect);
  }

  private void connect(Rail rail) {
    connector
        .connect(rail.route, token, handler, connectTimeout)
        .whenComplete((connection, failure) -> finishConnecting(rail, connection, failure));
  }

  private void finishConnecting(
      Rail rail, @Nullable Connection connection, @Nullable Throwable failure) {
    boolean unwanted;
    boolean allFailed;
    synchronized (this) {
      rail.connecting = false;
      rail.notBeforeNanos = scheduler.nanoTime() + RECONNECT_PAUSE_NANOS;
      unwanted = closed;
      if (connection != null && !closed) {
        List<Connection> all = new ArrayList<>(connected);
        all.remove(rail.connection);
        all.add(connection);
        rail.connection = connection;
        connected = List.copyOf(all);
      }
      allFailed = connected.isEmpty() && rails.stream().noneMatch(each -> each.connecting);
    }
    if (connection != null && unwanted) {
      connection.close();
    } else if (connection != null) {
      if (!firstRail.complete(this) && firstRail.isCompletedExceptionally()) {
        close();
      }
    } else if (allFailed) {
      firstRail.completeExceptionally(
          failure == null
              ? new TransportException(Reason.UNREACHABLE, "No rail connected")
              : TransportException.from(failure));
    } else if (failure != null
        && !rail.route.optional()
        && isOpen()
        && TransportException.from(failure).reason() != Reason.CLOSED) {
      LOG.warn(
          "rail " + rail.route.source(),
          "A rail is down, so the others carry its READs. " + failure.getMessage());
    }
  }
}
