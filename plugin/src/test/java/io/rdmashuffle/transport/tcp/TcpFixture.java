package io.rdmashuffle.transport.tcp;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Provider;
import io.rdmashuffle.transport.TransportFixture;
import io.rdmashuffle.transport.TransportOptions;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;

/** For tests of what only tcp does, on the loopback interface. */
abstract class TcpFixture extends TransportFixture {
  static InetAddress ipv6Loopback() {
    InetAddress address = new InetSocketAddress("::1", 0).getAddress();
    try {
      assumeTrue(NetworkInterface.getByInetAddress(address) != null, "This host has no IPv6");
    } catch (SocketException e) {
      throw new UncheckedIOException(e);
    }
    return address;
  }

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
    return ipv6Loopback();
  }

  @Override
  protected TransportOptions optionsOn(InetAddress address) {
    return TransportOptions.defaults().withTcpBindHost(address.getHostAddress());
  }
}
