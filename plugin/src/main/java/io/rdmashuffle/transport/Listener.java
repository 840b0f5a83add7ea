package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.Transport.Listening;
import java.util.List;

/** Accepts connections on every rail of an endpoint. Thread-safe. */
public final class Listener implements AutoCloseable {
  private final List<Listening> rails;

  Listener(List<Listening> rails) {
    this.rails = List.copyOf(rails);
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
}
