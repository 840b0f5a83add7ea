package io.rdmashuffle.transport.tcp;

import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Which of this host's addresses to listen on, and which to tell peers. */
final class HostAddresses {
  private HostAddresses() {}

  /** For an empty host the wildcard, on which Java serves IPv4 and IPv6. */
  static InetAddress toBind(String host) throws IOException {
    if (host.isEmpty()) {
      return new InetSocketAddress(0).getAddress();
    }
    try (ServerSocketChannel trial = ServerSocketChannel.open()) {
      InetAddress address = InetAddress.getByName(host);
      trial.bind(new InetSocketAddress(address, 0));
      return address;
    } catch (UnknownHostException | BindException | IllegalArgumentException e) {
      throw new IOException(
          "Cannot bind tcp to '%s' (%s). Use one of this host's addresses, %s, or none."
              .formatted(host, e, routable().stream().map(HostAddresses::literal).toList()),
          e);
    }
  }

  /** The bound address or, for the wildcard, the one that other hosts most likely reach. */
  static String toAdvertise(InetAddress bound) throws IOException {
    if (!bound.isAnyLocalAddress()) {
      return bound.getHostAddress();
    }
    List<InetAddress> routable = routable();
    if (routable.isEmpty()) {
      return literal(InetAddress.getLoopbackAddress());
    }
    InetAddress named = routable.size() == 1 ? routable.get(0) : ofHostName();
    return literal(routable.contains(named) ? named : routable.get(0));
  }

  private static InetAddress ofHostName() {
    try {
      return InetAddress.getLocalHost();
    } catch (UnknownHostException e) {
      return InetAddress.getLoopbackAddress();
    }
  }

  /** IPv4 first, and then in the kernel's order, which puts adapters before later bridges. */
  private static List<InetAddress> routable() throws IOException {
    List<NetworkInterface> links = Collections.list(NetworkInterface.getNetworkInterfaces());
    links.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    List<InetAddress> addresses = new ArrayList<>();
    for (NetworkInterface link : links) {
      if (link.isUp() && !link.isLoopback()) {
        link.inetAddresses().filter(each -> !each.isLinkLocalAddress()).forEach(addresses::add);
      }
    }
    addresses.sort(Comparator.comparing(each -> !(each instanceof Inet4Address)));
    return addresses;
  }

  /** Without an IPv6 scope, which means nothing on another host. */
  private static String literal(InetAddress address) {
    return address.getHostAddress().replaceFirst("%.*", "");
  }
}
