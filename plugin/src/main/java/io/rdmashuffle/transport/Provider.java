package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.Transport;
import java.io.IOException;
import java.util.List;

/** A kind of transport for {@link Endpoint#open}: {@code VerbsProvider} or {@code TcpProvider}. */
public interface Provider {
  /** Opens one transport for each device, at least one, or says why not and what to do. */
  @Internal
  List<Transport> open(TransportOptions options) throws IOException;
}
