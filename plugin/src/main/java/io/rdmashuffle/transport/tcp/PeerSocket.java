package io.rdmashuffle.transport.tcp;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.channel.socket.SocketChannel;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One socket. Its user says where each read lands and what is sent, so Netty allocates no buffer.
 * Everything but the constructor runs on the loop's thread.
 */
final class PeerSocket {
  private static final Log LOG = Log.of(PeerSocket.class);
  private static final int READS_PER_TURN = 16;
  private static final ByteBuffer NO_ROOM = ByteBuffer.allocate(0);

  /** First the handshake, then the connection. It hears nothing once the wire is closed. */
  interface User {
    /** Where the next read goes, from the position to the limit. */
    ByteBuffer room();

    /** So many bytes lie at the start of the last {@link #room}, whose position is unchanged. */
    void onReceived(int length);

    /** The socket has no more for now. What the user adds is flushed afterwards. */
    default void onReceivedAll() {}

    /** The wire is closed, and not by its user. */
    void onEnd(Reason reason, String message, @Nullable Throwable cause);
  }

  final SocketLoop loop;
  final SocketChannel channel;
  private @Nullable User user;
  private @Nullable SendBatch unflushed;

  PeerSocket(SocketLoop loop, SocketChannel channel) {
    this.loop = loop;
    this.channel = channel;
  }

  /** Joins the loop, or else ends at once and returns false. */
  boolean start(User first) {
    user = first;
    channel.config().setRecvByteBufAllocator(new Rooms().maxMessagesPerRead(READS_PER_TURN));
    channel.pipeline().addLast(new Events());
    Throwable failure = loop.thread.register(channel).cause();
    if (failure != null) {
      end(Reason.LOCAL, "cannot watch the socket: " + failure, failure);
    } else if (!loop.adopt(this)) {
      endWithEndpoint();
    } else {
      try {
        channel.config().setTcpNoDelay(true).setKeepAlive(true).setConnectTimeoutMillis(0);
      } catch (ChannelException e) {
        end(Reason.DISCONNECTED, "cannot set up the socket: " + e, e);
      }
    }
    return user != null;
  }

  void handOver(User next) {
    user = next;
  }

  void add(OutgoingPiece piece) {
    if (unflushed == null) {
      unflushed = new SendBatch(loop.sendBuffer);
    }
    unflushed.add(piece);
  }

  /** The wire may end inside this call. */
  void flush() {
    SendBatch batch = unflushed;
    unflushed = null;
    if (batch != null && user != null) {
      channel.writeAndFlush(batch, channel.voidPromise());
    }
  }

  /** Afterwards no room is filled and no piece is read. */
  void close() {
    user = null;
    unflushed = null;
    loop.forget(this);
    if (channel.isRegistered()) {
      channel.close();
    }
  }

  void endWithEndpoint() {
    end(Reason.CLOSED, "the endpoint closed", null);
  }

  void end(Reason reason, String message, @Nullable Throwable cause) {
    User last = user;
    if (last != null) {
      close();
      last.onEnd(reason, message, cause);
    }
  }

  private final class Events extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      ByteBuf view = (ByteBuf) message;
      int length = view.readableBytes();
      view.release();
      if (user != null) {
        user.onReceived(length);
      }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      if (user != null) {
        user.onReceivedAll();
        flush();
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      end(Reason.DISCONNECTED, "the peer closed the connection", null);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      if (cause instanceof IOException) {
        end(Reason.DISCONNECTED, "the connection was lost: " + cause, cause);
      } else {
        LOG.bug("Unexpected error on a tcp socket", cause);
        end(Reason.LOCAL, cause.toString(), cause);
      }
    }
  }

  /** Hands Netty views of the user's memory. Releasing a view frees nothing. */
  private final class Rooms extends DefaultMaxMessagesRecvByteBufAllocator {
    @Override
    public ExtendedHandle newHandle() {
      return new MaxMessageHandle() {
        @Override
        public ByteBuf allocate(ByteBufAllocator unused) {
          return Unpooled.wrappedBuffer(user == null ? NO_ROOM : user.room()).clear();
        }

        @Override
        public int guess() {
          return 0;
        }
      };
    }
  }
}
