package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.EndpointConfig;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.transport.spi.Transport.Acceptor;
import io.rdmashuffle.transport.spi.Transport.Listening;
import io.rdmashuffle.transport.spi.Transport.Tenant;
import java.io.IOException;
import java.net.BindException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Accepts connections on every rail of an endpoint. Thread-safe. */
public final class Listener implements AutoCloseable {

  private final List<Listening> rails = new ArrayList<>();
  private final Set<Admitted> admitted = ConcurrentHashMap.newKeySet();

  private Listener() {}

  static Listener open(List<Transport> transports, EndpointConfig options) throws IOException {
    Listener listener = new Listener();
    try {
      for (int i = 0; i < transports.size(); i++) {
        int keyIndex = i;
        Transport transport = transports.get(keyIndex);
        Acceptor acceptor = new Acceptor(keyIndex, token -> listener.tenantOf(token, keyIndex));
        for (Link link : transport.links()) {
          listener.rails.add(onFreePort(options, transport, link, acceptor));
        }
      }
      return listener;
    } catch (IOException | RuntimeException e) {
      listener.close();
      throw e;
    }
  }

  /**
   * Connects the peers that show this token to this domain.
   *
   * @param room is asked on a transport thread before each further connection
   * @return what rejects the token again, and closes its connections
   */
  @Internal
  public Runnable admit(
      Token token, Domain domain, ConnectionHandler handler, Transport.Room room) {
    Admitted peers = new Admitted(token, domain, handler, room);
    admitted.add(peers);
    return () -> {
      admitted.remove(peers);
      peers.open.forEach(Connection::close);
    };
  }

  /** A search, since a hash table would not compare tokens in constant time. */
  private @Nullable Tenant tenantOf(Token token, int keyIndex) {
    return admitted.stream()
        .filter(peers -> peers.token.equals(token))
        .findAny()
        .map(peers -> new Tenant(peers.domain.onDevice(keyIndex), peers, peers.room))
        .orElse(null);
  }

  private static Listening onFreePort(
      EndpointConfig options, Transport transport, Link link, Acceptor acceptor)
      throws IOException {
    int first = options.port;
    long last = first == 0 ? 0 : Math.min(65535, (long) first + options.portRetries);
    for (int port = first; ; port++) {
      try {
        return transport.listen(link, port, acceptor);
      } catch (BindException e) {
        if (port >= last) {
          throw new IOException(
              "Cannot listen on %s, ports %s to %s (%s). Choose another port, or 0 for a free one."
                  .formatted(link, first, last, e.getMessage()),
              e);
        }
      }
    }
  }

  /** What to tell peers: an address for each rail, in the endpoint's order of preference. */
  public List<Address> addresses() {
    return rails.stream().map(Listening::address).toList();
  }

  /** Stops accepting. Open connections stay. Closing twice is harmless. */
  @Override
  public void close() {
    rails.forEach(Listening::close);
  }

  /** The peers of one token. */
  private final class Admitted implements ConnectionHandler {
    final Token token;
    final Domain domain;
    final ConnectionHandler handler;
    final Transport.Room room;
    final Set<Connection> open = ConcurrentHashMap.newKeySet();

    Admitted(Token token, Domain domain, ConnectionHandler handler, Transport.Room room) {
      this.token = token;
      this.domain = domain;
      this.handler = handler;
      this.room = room;
    }

    @Override
    public void onOpen(Connection connection) {
      open.add(connection);
      handler.onOpen(connection);
      if (!admitted.contains(this)) {
        connection.close();
      }
    }

    @Override
    public void onMessage(Connection connection, ByteBuffer message) {
      handler.onMessage(connection, message);
    }

    @Override
    public void onClose(Connection connection, TransportException cause) {
      open.remove(connection);
      handler.onClose(connection, cause);
    }
  }
}
