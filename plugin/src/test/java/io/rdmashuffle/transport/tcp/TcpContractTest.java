package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Provider;
import io.rdmashuffle.transport.TransportContract;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.spi.Handshake;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

class TcpContractTest extends TransportContract {
  @Override
  protected Provider provider() {
    return new TcpProvider();
  }

  @Override
  protected Kind kind() {
    return Kind.TCP;
  }

  @Override
  protected InetAddress ipv4() {
    return new InetSocketAddress("127.0.0.1", 0).getAddress();
  }

  @Override
  protected InetAddress ipv6() {
    return TcpFixture.ipv6Loopback();
  }

  @Override
  protected TransportOptions optionsOn(InetAddress address) {
    return TransportOptions.defaults().withTcpBindHost(address.getHostAddress());
  }

  @Override
  protected void sendBadMessage(Address listener, BadMessage message) throws IOException {
    RawPeer peer = closeLater(RawPeer.connect(listener, token));
    if (message == BadMessage.OVERSIZED) {
      peer.write(RawPeer.header(Frames.SEND, Connection.MAX_MESSAGE_BYTES + 1));
    } else {
      peer.write(RawPeer.header(Frames.SEND, 100), new byte[99]);
      peer.close();
    }
  }

  @Override
  protected byte[] replyToHello(Address listener, byte[] hello) throws IOException {
    try (RawPeer peer = RawPeer.connect(listener)) {
      peer.write(hello);
      byte[] reply = peer.read(Handshake.REPLY_BYTES).array();
      peer.expectEnd();
      return reply;
    }
  }
}
