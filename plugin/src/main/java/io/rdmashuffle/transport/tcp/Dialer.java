package io.rdmashuffle.transport.tcp;

import io.netty.channel.ChannelException;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Transport.Call;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One attempt to connect, up to the listener's reply. On the loop's thread. */
final class Dialer implements PeerSocket.User {
  private final TcpTransport transport;
  private final PeerSocket wire;
  private final Call call;
  private final CompletableFuture<Connection> result;
  private final ByteBuffer reply = ByteBuffer.allocate(Handshake.REPLY_BYTES);

  private Dialer(
      TcpTransport transport, PeerSocket wire, Call call, CompletableFuture<Connection> result) {
    this.transport = transport;
    this.wire = wire;
    this.call = call;
    this.result = result;
  }

  /** Any thread. */
  static CompletableFuture<Connection> dial(TcpTransport transport, Call call) {
    CompletableFuture<Connection> result = new CompletableFuture<>();
    SocketLoop loop = transport.nextLoop();
    Runnable attempt =
        () -> {
          try {
            PeerSocket wire = new PeerSocket(loop, new NioSocketChannel());
            new Dialer(transport, wire, call, result).start();
          } catch (ChannelException e) {
            String message = "Cannot open a socket (" + e.getCause() + "). Check ulimit -n.";
            result.completeExceptionally(new TransportException(Reason.LOCAL, message, null, e));
          } catch (RuntimeException | Error e) {
            result.completeExceptionally(TransportException.from(e));
            throw e;
          }
        };
    if (!loop.execute(attempt)) {
      result.completeExceptionally(new TransportException(Reason.CLOSED, "The endpoint closed"));
    }
    return result;
  }

  private void start() {
    if (!wire.start(this)) {
      return;
    }
    Future<?> timer = wire.loop.schedule(this::giveUp, call.deadlineNanos() - System.nanoTime());
    result.whenComplete((connection, failure) -> timer.cancel(false));
    wire.channel.connect(call.peer()).addListener(attempt -> onConnected(attempt.cause()));
  }

  private void giveUp() {
    if (!result.isDone()) {
      wire.end(Reason.TIMEOUT, "no answer before the deadline", null);
    }
  }

  private void onConnected(@Nullable Throwable failure) {
    if (failure != null) {
      // Java has one exception for a refusal and for the kernel's own timeout.
      boolean refused =
          failure instanceof ConnectException && !failure.toString().contains("timed out");
      wire.end(refused ? Reason.REFUSED : Reason.UNREACHABLE, failure.toString(), failure);
    } else if (call.peer().equals(wire.channel.localAddress())) {
      // The kernel chose the peer's idle port as ours, and the socket met itself.
      wire.end(Reason.REFUSED, "nothing listens there", null);
    } else {
      wire.add(OutgoingPiece.of(Handshake.hello(call.token())));
      wire.flush();
    }
  }

  @Override
  public ByteBuffer room() {
    return reply;
  }

  @Override
  public void onReceived(int length) {
    if (reply.position(reply.position() + length).hasRemaining()) {
      return;
    }
    try {
      int keyIndex = Handshake.keyIndexOf(reply, "tcp " + call.peer());
      TcpConnection connection = new TcpConnection(transport, wire, call.handler(), null, () -> {});
      connection.start(keyIndex);
      if (!result.complete(connection)) {
        connection.close();
      }
    } catch (TransportException e) {
      wire.close();
      result.completeExceptionally(e);
    }
  }

  @Override
  public void onEnd(Reason reason, String message, @Nullable Throwable cause) {
    result.completeExceptionally(
        new TransportException(
            reason, "Cannot connect to tcp " + call.peer() + ": " + message, null, cause));
  }
}
