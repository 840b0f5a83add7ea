package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.AbstractConnection;
import io.rdmashuffle.transport.tcp.Frames.Status;
import io.rdmashuffle.util.Scheduler;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A socket after its handshake, owned by its loop's thread. It never stops reading, so two sides
 * that both write cannot deadlock; the window bounds what piles up.
 */
final class TcpConnection extends AbstractConnection implements PeerSocket.User, FrameDecoder.Sink {
  private static final long BUSY_CHECK_NANOS = 100_000_000;

  /** How long a refused peer has to read the refusal, which closing might discard, and hang up. */
  private static final long LINGER_NANOS = 30_000_000_000L;

  private static final AtomicInteger LAST_NUMBER = new AtomicInteger();

  private final PeerSocket wire;

  private final long idleCheckNanos;
  private final Runnable onTearDown;
  private final FrameDecoder decoder = new FrameDecoder(this);
  private final Requester requester;
  private final Responder responder;
  private boolean receivingDirectly;
  private @Nullable Future<?> busyCheck;

  /** The idle check of an outgoing connection, or the end of an accepted one that was refused. */
  private @Nullable Future<?> slowTimer;

  /** An outgoing connection serves no regions. */
  TcpConnection(
      TcpTransport transport,
      PeerSocket wire,
      ConnectionHandler handler,
      @Nullable RegionTable served,
      Runnable onTearDown) {
    super(transport, endsOf(wire), handler, served == null, transport.options.idleTimeout);
    this.wire = wire;

    this.onTearDown = onTearDown;

    idleCheckNanos =
        Math.max(BUSY_CHECK_NANOS, Scheduler.positiveNanos(transport.options.idleTimeout) / 8);
    requester = new Requester(wire::add, this::rkeyOf);
    responder =
        new Responder(
            served == null ? new RegionTable() : served, wire::add, this::lingerAfterRefusal);
  }

  private static Ends endsOf(PeerSocket wire) {
    int number = LAST_NUMBER.incrementAndGet() & Integer.MAX_VALUE;
    return new Ends(number, wire.channel.localAddress(), wire.channel.remoteAddress());
  }

  void start(int peerKeyIndex) {
    wire.handOver(this);
    open(peerKeyIndex);
    if (outgoing) {
      checkIdleness();
    }
  }

  @Override
  public boolean isFreeOnThisThread() {
    return wire.loop.thread.inEventLoop() && !isBusy() && peekWaiting() == null;
  }

  @Override
  protected void execute(Runnable task) {
    wire.loop.execute(task);
  }

  @Override
  protected void pump() {
    requester.fillWindow(this::startNext);
    watchWhileBusy();
    wire.flush();
  }

  @Override
  protected void tearDown() {
    decoder.stop();
    wire.close();
    cancel(busyCheck);
    cancel(slowTimer);
    onTearDown.run();
  }

  private static void cancel(@Nullable Future<?> timer) {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void watchWhileBusy() {
    if (busyCheck == null && isBusy()) {
      busyCheck = wire.loop.schedule(this::checkOperations, BUSY_CHECK_NANOS);
    }
  }

  private void checkOperations() {
    busyCheck = null;
    checkDeadlines();
    watchWhileBusy();
  }

  private void checkIdleness() {
    checkDeadlines();
    if (!hasFailed()) {
      slowTimer = wire.loop.schedule(this::checkIdleness, idleCheckNanos);
    }
  }

  private void lingerAfterRefusal() {
    decoder.stop();
    slowTimer =
        wire.loop.schedule(
            () -> fail(Reason.REMOTE_ACCESS, "the peer named a range that it may not reach", null),
            LINGER_NANOS);
  }

  @Override
  public ByteBuffer room() {
    ByteBuffer target = requester.directTarget();
    receivingDirectly = target != null;
    return target != null ? target : wire.loop.receiveBuffer.clear();
  }

  @Override
  public void onReceived(int length) {
    if (receivingDirectly) {
      decoder.skipPayload(length);
      requester.onDirectPayload(length);
      return;
    }
    try {
      decoder.feed(wire.loop.receiveBuffer.limit(length));
    } catch (ProtocolException e) {
      fail(Reason.PROTOCOL, "the peer broke the protocol: " + e.getMessage(), e);
    }
  }

  @Override
  public void onReceivedAll() {
    pump();
  }

  @Override
  public void onEnd(Reason reason, String message, @Nullable Throwable cause) {
    if (reason == Reason.DISCONNECTED && decoder.isInMessage()) {
      fail(Reason.PROTOCOL, "a message was truncated: " + message, cause);
    } else {
      fail(reason, message, cause);
    }
  }

  @Override
  public void onRead(ByteBuffer ranges, int count, int bytes) throws ProtocolException {
    requireAccepted();
    responder.onRead(ranges, count, bytes);
  }

  @Override
  public void onWrite(int key, long address, int length) throws ProtocolException {
    requireAccepted();
    responder.onWrite(key, address, length);
  }

  private void requireAccepted() throws ProtocolException {
    if (outgoing) {
      throw new ProtocolException("only the side that connected may READ and WRITE");
    }
  }

  @Override
  public void onMessage(ByteBuffer message) throws ProtocolException {
    responder.onMessage();
    deliver(message);
  }

  @Override
  public void onData(int length) throws ProtocolException {
    requester.onData(length);
  }

  @Override
  public void onPayload(ByteBuffer source, int index, int length) {
    if (responder.expectsPayload()) {
      responder.onPayload(source, index, length);
    } else {
      requester.onPayload(source, index, length);
    }
  }

  @Override
  public void onStatus(Status status) throws ProtocolException {
    if (status == Status.REFUSED) {
      fail(Reason.REMOTE_ACCESS, "the peer refused a key, a range or a WRITE", null);
    } else if (status == Status.UNREADABLE) {
      fail(Reason.REMOTE_ACCESS, "the peer cannot read the file. Its log has the cause.", null);
    } else if (requester.onDone()) {
      completeOldest();
    }
  }
}
