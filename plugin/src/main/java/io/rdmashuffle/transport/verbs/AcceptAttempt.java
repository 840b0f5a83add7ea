package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Handshake.Verdict;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A request that has shown the token, while its queue pair is made. For the device's thread. */
final class AcceptAttempt implements EventChannel.Owner {
  private static final Log LOG = Log.of(AcceptAttempt.class);

  private final VerbsTransport transport;
  private final CmId request;
  private final int peerDepth;
  private final int keyIndex;
  private final Transport.Tenant tenant;
  private boolean cancelled;

  /** Takes over the request's id. */
  AcceptAttempt(
      VerbsTransport transport,
      CmId request,
      int peerDepth,
      int keyIndex,
      Transport.Tenant tenant) {
    this.transport = transport;
    this.request = request;
    this.peerDepth = peerDepth;
    this.keyIndex = keyIndex;
    this.tenant = tenant;
  }

  static void reject(CmId request, Verdict verdict) {
    try {
      NativeHelpers.reject(request.handle(), Handshake.reply(verdict, 0));
    } catch (NativeCallException e) {
      LOG.debug("A peer left before it was rejected: " + e.getMessage());
    }
  }

  void start() {
    request.setOwner(this);
    request.setAckTimeout(transport.options);
    transport.countAccepted(1);
    try {
      QueuePair.make(
          transport.device,
          request,
          (ProtectionDomains.Domain) tenant.domain(),
          this::accept,
          this::onNoQueuePair);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      onNoQueuePair(e);
    }
  }

  private void onNoQueuePair(Throwable cause) {
    transport.countAccepted(-1);
    refuse(cause);
    request.close();
  }

  private void accept(QueuePair queuePair) {
    transport.countAccepted(-1);
    VerbsConnection connection = null;
    try {
      connection = new VerbsConnection(transport, request, queuePair, tenant.handler(), false);
      if (!cancelled) {
        queuePair.postReceives();
        NativeHelpers.accept(
            request.handle(),
            Handshake.reply(Verdict.ACCEPTED, keyIndex),
            Math.min(peerDepth, transport.device.responderResources()));
        queuePair.shortenRnrTimer();
        return;
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      refuse(e);
    }
    discard(queuePair, connection);
  }

  private void discard(QueuePair queuePair, @Nullable VerbsConnection connection) {
    if (connection != null) {
      connection.abort(Reason.LOCAL, "cannot accept");
    } else if (queuePair.destroy()) {
      request.close();
    }
  }

  private void refuse(Throwable cause) {
    if (!cancelled) {
      LOG.warn(
          "accept", transport.device.name() + " cannot accept a connection: " + cause.getMessage());
      reject(request, Verdict.BUSY);
    }
  }

  /** Before it is accepted, every event says that the peer or the address has gone. */
  @Override
  public void onCmEvent(CmEvent event) {
    cancelled = true;
  }

  @Override
  public void tick(long nowNanos) {}

  /** The id goes when the setup thread has done with it. */
  @Override
  public void abort(Reason reason, String message) {
    cancelled = true;
  }
}
