package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Handshake.Admission;
import io.rdmashuffle.transport.spi.Handshake.Verdict;
import io.rdmashuffle.transport.spi.Transport.Acceptor;
import io.rdmashuffle.transport.spi.Transport.Tenant;
import io.rdmashuffle.util.Log;
import java.nio.ByteBuffer;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Reads an accepted socket's hello, and not a byte more, and answers it. On the loop's thread. */
final class Greeter implements PeerSocket.User {
  static final long HELLO_NANOS = 5_000_000_000L;

  private static final Log LOG = Log.of(Greeter.class);

  private final TcpListener listener;
  private final SocketLimit admission;
  private final PeerSocket wire;
  private final ByteBuffer hello = ByteBuffer.allocate(Handshake.HELLO_BYTES);
  private @Nullable Future<?> timer;

  Greeter(TcpListener listener, PeerSocket wire) {
    this.listener = listener;
    this.admission = listener.transport.admission;
    this.wire = wire;
  }

  void start() {
    if (wire.start(this)) {
      timer = wire.loop.schedule(() -> wire.end(Reason.TIMEOUT, "no hello", null), HELLO_NANOS);
      admission.addStranger(wire);
    }
  }

  @Override
  public ByteBuffer room() {
    return hello;
  }

  @Override
  public void onReceived(int length) {
    if (hello.position(hello.position() + length).hasRemaining()) {
      return;
    }
    if (!stopWaiting() || listener.isClosed()) {
      wire.close();
      return;
    }
    Acceptor acceptor = listener.acceptor;
    Admission judged = Handshake.judge(hello, acceptor.tenants());
    if (judged.tenant() != null && !admission.tryAddConnection()) {
      judged = Admission.BUSY;
    }
    Verdict verdict = judged.verdict();
    Tenant tenant = judged.tenant();
    wire.add(OutgoingPiece.of(Handshake.reply(verdict, tenant != null ? acceptor.keyIndex() : 0)));
    if (tenant != null) {
      new TcpConnection(
              listener.transport,
              wire,
              tenant.handler(),
              (RegionTable) tenant.domain(),
              admission::removeConnection)
          .start(0);
    } else {
      LOG.warn(
          verdict.name(),
          "Rejected a tcp connection from " + wire.channel.remoteAddress() + ": " + verdict);
      wire.flush();
      wire.close();
    }
  }

  @Override
  public void onEnd(Reason reason, String message, @Nullable Throwable cause) {
    stopWaiting();
    LOG.debug("A tcp socket ended before its handshake: " + message);
  }

  private boolean stopWaiting() {
    if (timer != null) {
      timer.cancel(false);
    }
    return admission.removeStranger(wire);
  }
}
