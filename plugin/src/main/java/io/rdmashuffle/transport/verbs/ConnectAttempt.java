package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One attempt to connect: address, route, queue pair, handshake. For the device's thread. */
final class ConnectAttempt implements EventChannel.Owner {
  private static final Log LOG = Log.of(ConnectAttempt.class);

  /** InfiniBand's reasons for a rejection: no such service, and the listening program's own. */
  private static final int INVALID_SERVICE_ID = 8;

  private static final int CONSUMER_REJECT = 28;
  private static final int ECONNREFUSED = 111;
  private static final int MAX_RESOLVE_MILLIS = 5000;

  final CompletableFuture<Connection> result = new CompletableFuture<>();
  private final VerbsTransport transport;
  private final Transport.Call call;
  private @Nullable CmId id;
  private @Nullable QueuePair queuePair;
  private boolean failed;

  /** Steps on the setup thread, during which the id must stay. */
  private int stepsAway;

  ConnectAttempt(VerbsTransport transport, Transport.Call call) {
    this.transport = transport;
    this.call = call;
  }

  void start() {
    try {
      transport.requireUsable();
      InetAddress peer = call.peer().getAddress();
      if (peer.isLoopbackAddress() || peer.isAnyLocalAddress()) {
        throw failure(Reason.LOCAL, "RDMA has no loopback; use an address that the listener gives");
      }
      if (call.optional() && !transport.hasRoomToSpare()) {
        throw failure(Reason.BUSY, "this side has no room to spare");
      }
      id = transport.device.channel.createId();
      id.setOwner(this);
      id.setTrafficClass(transport.options);
      id.setAckTimeout(transport.options);
      NativeHelpers.resolveAddress(
          id.handle(),
          call.source().ip().getAddress(),
          peer.getAddress(),
          call.peer().getPort(),
          resolveMillis());
      transport.loop.tickBy(call.deadlineNanos());
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      fail(e);
    }
  }

  @Override
  public void onCmEvent(CmEvent event) {
    try {
      if (!failed) {
        advance(Objects.requireNonNull(id), event);
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      fail(e);
    }
  }

  private void advance(CmId id, CmEvent event) throws IOException {
    switch (event.type()) {
      case ADDR_RESOLVED -> {
        if (id.context() != transport.device.contextHandle()) {
          throw failure(
              Reason.UNREACHABLE, "the route leads through another device; check `ip rule`");
        }
        int millis = resolveMillis();
        SetupThread.Step<CmId> resolve =
            () -> {
              RdmaCm.open().resolveRoute(id.disni(), millis);
              return id;
            };
        transport.device.setup.run(resolve, same -> endStep(), this::onStepFailed);
        stepsAway++;
      }
      case ROUTE_RESOLVED -> {
        QueuePair.make(
            transport.device,
            id,
            transport.device.domains.outgoing,
            made -> connect(id, made),
            this::onStepFailed);
        stepsAway++;
      }
      case ESTABLISHED -> {
        int keyIndex = Handshake.keyIndexOf(event.privateData(), call.peer());
        QueuePair ready = Objects.requireNonNull(queuePair);
        ready.shortenRnrTimer();
        VerbsConnection connection =
            new VerbsConnection(transport, id, ready, call.handler(), true);
        this.id = null;
        this.queuePair = null;
        connection.establish(keyIndex);
        if (!result.complete(connection)) {
          connection.close();
        }
      }
      case REJECTED -> throw rejection(event);
      case ADDR_ERROR, ADDR_CHANGE, ROUTE_ERROR, UNREACHABLE, CONNECT_ERROR ->
          throw failure(
              Reason.UNREACHABLE,
              "%s, status %s. Check the route, and that UDP port 4791 passes for RoCE"
                  .formatted(event.type(), event.status()));
      case DISCONNECTED -> throw failure(Reason.DISCONNECTED, "the peer left during the handshake");
      default -> {}
    }
  }

  private void connect(CmId id, QueuePair made) {
    queuePair = made;
    endStep();
    try {
      if (!failed) {
        made.postReceives();
        NativeHelpers.connect(
            id.handle(),
            Handshake.hello(call.token(), call.optional()),
            transport.device.initiatorDepth());
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      fail(e);
    }
  }

  private void onStepFailed(Throwable cause) {
    endStep();
    fail(cause);
  }

  private void endStep() {
    stepsAway--;
    if (failed) {
      release();
    }
  }

  private TransportException rejection(CmEvent event) throws TransportException {
    ByteBuffer reply = event.privateData();
    if (Handshake.isReply(reply)) {
      Handshake.keyIndexOf(reply, call.peer());
    }
    return switch (event.status()) {
      // The kernel rejects in the program's name when a listener closes with requests waiting.
      case INVALID_SERVICE_ID, CONSUMER_REJECT, -ECONNREFUSED ->
          failure(Reason.REFUSED, "no listener took the connection. Check the address and port");
      default -> failure(Reason.UNREACHABLE, "its device rejected it, status " + event.status());
    };
  }

  @Override
  public void tick(long nowNanos) {
    if (failed) {
      release();
    } else if (nowNanos - call.deadlineNanos() >= 0) {
      abort(Reason.TIMEOUT, "no answer in time. Check that the peer runs and RDMA reaches it");
    } else {
      transport.loop.tickBy(call.deadlineNanos());
    }
  }

  @Override
  public void abort(Reason reason, String message) {
    fail(failure(reason, message));
  }

  private void fail(Throwable cause) {
    if (cause instanceof RuntimeException) {
      LOG.bug("Cannot connect", cause);
    }
    failed = true;
    release();
    result.completeExceptionally(
        cause instanceof TransportException
            ? cause
            : new TransportException(reasonFor(cause), prefix() + cause.getMessage(), null, cause));
  }

  /** A link that is down loses its routes, and on RoCE its addresses, but may come back. */
  private static Reason reasonFor(Throwable cause) {
    return switch (cause instanceof NativeCallException refusal ? refusal.errno() : 0) {
      case NativeCallException.ENODEV,
          NativeCallException.EADDRNOTAVAIL,
          NativeCallException.ENETUNREACH,
          NativeCallException.EHOSTUNREACH ->
          Reason.UNREACHABLE;
      default -> Reason.LOCAL;
    };
  }

  private void release() {
    if (id != null
        && stepsAway == 0
        && (queuePair == null || transport.device.isClosed() || queuePair.destroy())) {
      id.close();
    }
  }

  private int resolveMillis() {
    long leftMillis = TimeUnit.NANOSECONDS.toMillis(call.deadlineNanos() - System.nanoTime());
    return (int) Math.max(1, Math.min(MAX_RESOLVE_MILLIS, leftMillis));
  }

  private TransportException failure(Reason reason, String message) {
    return new TransportException(reason, prefix() + message + ".");
  }

  private String prefix() {
    return "Cannot connect from " + call.source() + " to " + call.peer() + ": ";
  }
}
