package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Handshake.Verdict;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.net.BindException;

/** Judges connect requests on one link. All but {@link #close} is for the device's thread. */
final class VerbsListener implements Transport.Listening, EventChannel.Owner {
  private static final Log LOG = Log.of(VerbsListener.class);

  /** The kernel lowers this to net.rdma_ucm.max_backlog, 1024 by default. */
  private static final int BACKLOG = 4096;

  private final VerbsTransport transport;
  private final int keyIndex;
  private final Token token;
  private final ConnectionHandler handler;
  private final CmId id;
  private final Address address;

  VerbsListener(
      VerbsTransport transport,
      Link link,
      int port,
      int keyIndex,
      Token token,
      ConnectionHandler handler)
      throws IOException {
    this.transport = transport;
    this.keyIndex = keyIndex;
    this.token = token;
    this.handler = handler;
    id = transport.device().channel().createId();
    try {
      id.setTrafficClass(transport.options().trafficClass());
      id.bind(link.ip(), port);
      if (id.context() != transport.device().contextHandle()) {
        throw new IOException(link + " has moved to another device. Open a new endpoint.");
      }
      RdmaCm.open().listen(id.disni(), BACKLOG);
      address =
          new Address(
              Kind.VERBS, link.ip().getHostAddress(), id.localAddress().getPort(), link.device());
    } catch (IOException e) {
      id.close();
      if (e instanceof NativeCallException call && call.errno() == NativeCallException.EADDRINUSE) {
        throw (BindException) new BindException("the port is taken").initCause(e);
      }
      throw e;
    }
    id.setOwner(this);
  }

  @Override
  public Address address() {
    return address;
  }

  @Override
  public void close() {
    transport.loop().runAndWait(id::close);
  }

  @Override
  public void onCmEvent(CmEvent event) {
    if (event.type() != CmEvent.Type.CONNECT_REQUEST) {
      return;
    }
    try {
      CmId request = transport.device().channel().adopt(event.id());
      Verdict verdict = Handshake.judge(event.privateData(), token);
      if (verdict == Verdict.ACCEPTED && !transport.canAccept()) {
        verdict = Verdict.BUSY;
      }
      if (verdict == Verdict.ACCEPTED) {
        accept(request, event.initiatorDepth());
      } else {
        try (request) {
          LOG.warn(
              verdict.name(),
              "%s rejected %s: %s".formatted(address, request.peerAddress(), verdict));
          reject(request, verdict);
        }
      }
    } catch (IOException e) {
      warnCannotAccept(e);
    }
  }

  private void accept(CmId request, int peerDepth) {
    QueuePair queuePair = null;
    VerbsConnection connection = null;
    try {
      queuePair = new QueuePair(transport.device(), request, false);
      connection = new VerbsConnection(transport, request, queuePair, handler, false);
      queuePair.postReceives();
      NativeHelpers.accept(
          request.handle(),
          Handshake.reply(Verdict.ACCEPTED, keyIndex),
          Math.min(peerDepth, transport.device().responderResources()));
      queuePair.shortenRnrTimer();
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      warnCannotAccept(e);
      reject(request, Verdict.BUSY);
      if (connection != null) {
        connection.abort(Reason.LOCAL, "cannot accept");
      } else if (queuePair == null || queuePair.destroy()) {
        request.close();
      }
    }
  }

  private void reject(CmId request, Verdict verdict) {
    try {
      NativeHelpers.reject(request.handle(), Handshake.reply(verdict, 0));
    } catch (NativeCallException e) {
      LOG.debug("A peer left before it was rejected: " + e.getMessage());
    }
  }

  private void warnCannotAccept(Throwable cause) {
    LOG.warn("accept", address + " cannot accept a connection: " + cause.getMessage());
  }

  @Override
  public void tick(long nowNanos) {}

  @Override
  public void abort(Reason reason, String message) {
    // A listener outlives its port's going down, and works again once that is up.
    if (reason != Reason.UNREACHABLE) {
      id.close();
    }
  }
}
