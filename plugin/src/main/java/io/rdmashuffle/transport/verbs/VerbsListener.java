package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Handshake.Admission;
import io.rdmashuffle.transport.spi.Handshake.Verdict;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.transport.spi.Transport.Tenant;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.net.BindException;

/** Judges connect requests on one link. All but {@link #close} is for the device's thread. */
final class VerbsListener implements Transport.Listening, EventChannel.Owner {
  private static final Log LOG = Log.of(VerbsListener.class);

  /** The kernel lowers this to net.rdma_ucm.max_backlog, 1024 by default. */
  private static final int BACKLOG = 4096;

  private final VerbsTransport transport;
  private final Transport.Acceptor acceptor;
  private final Link link;
  private final Address address;
  private CmId id;

  /** False while the address is on its way to another port. The id then only brings ticks. */
  private boolean listening;

  VerbsListener(VerbsTransport transport, Link link, int port, Transport.Acceptor acceptor)
      throws IOException {
    this.transport = transport;
    this.acceptor = acceptor;
    this.link = link;
    id = transport.device.channel.createId();
    try {
      listen(port);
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
  }

  private void listen(int port) throws IOException {
    id.setOwner(this);
    id.setTrafficClass(transport.options);
    id.bind(link.ip(), port);
    if (id.context() != transport.device.contextHandle()) {
      throw new IOException(link + " has moved to another device. Open a new endpoint.");
    }
    RdmaCm.open().listen(id.disni(), BACKLOG);
    listening = true;
  }

  /** After a bond has failed over, the old id stays bound to the old port and hears nothing. */
  private void listenAnew() {
    listening = false;
    try {
      CmId fresh = transport.device.channel.createId();
      id.close();
      id = fresh;
      listen(address.port());
      LOG.info(address + " moved to another port of its device, and listens again");
    } catch (IOException e) {
      LOG.warn("moved", address + " moved, and cannot listen again yet: " + e.getMessage());
    }
  }

  @Override
  public Address address() {
    return address;
  }

  @Override
  public void close() {
    transport.loop.runAndWait(() -> id.close());
  }

  @Override
  public void onCmEvent(CmEvent event) {
    if (event.type() == CmEvent.Type.ADDR_CHANGE) {
      listenAnew();
    } else if (event.type() == CmEvent.Type.CONNECT_REQUEST) {
      judge(event);
    }
  }

  private void judge(CmEvent event) {
    try {
      CmId request = transport.device.channel.adopt(event.id());
      Admission judged = Handshake.judge(event.privateData(), acceptor.tenants());
      Tenant tenant = judged.tenant();
      boolean lacksRoom =
          tenant != null ? !transport.hasRoomToSpare() : judged.verdict() == Verdict.BUSY;
      if (lacksRoom && Handshake.isOptional(event.privateData())) {
        // No warning, since the peer does without.
        AcceptAttempt.reject(request, Verdict.BUSY);
        request.close();
        return;
      }
      if (tenant != null && transport.canAccept()) {
        new AcceptAttempt(transport, request, event.initiatorDepth(), acceptor.keyIndex(), tenant)
            .start();
      } else {
        Verdict verdict = tenant == null ? judged.verdict() : Verdict.BUSY;
        try (request) {
          LOG.warn(
              verdict.name(),
              "%s rejected %s: %s".formatted(address, request.peerAddress(), verdict));
          AcceptAttempt.reject(request, verdict);
        }
      }
    } catch (IOException e) {
      LOG.warn("accept", address + " cannot accept a connection: " + e.getMessage());
    }
  }

  @Override
  public void tick(long nowNanos) {
    if (!listening) {
      listenAnew();
    }
  }

  @Override
  public void abort(Reason reason, String message) {
    // A listener outlives its port's going down, and works again once that is up.
    if (reason != Reason.UNREACHABLE) {
      id.close();
    }
  }
}
