package io.rdmashuffle.transport;

import java.nio.ByteBuffer;

/**
 * Hears what happens on connections. Calls come on a transport thread, one at a time for each
 * connection, and must not block. An exception thrown here closes that connection alone.
 */
@FunctionalInterface
public interface ConnectionHandler {
  /** Drops every message. */
  ConnectionHandler IGNORE = (connection, message) -> {};

  /** The first call for a connection. */
  default void onOpen(Connection connection) {}

  /** One whole message, in the order sent. The buffer is on the heap and is yours to keep. */
  void onMessage(Connection connection, ByteBuffer message);

  /** The last call for a connection that had opened, after all its operations have completed. */
  default void onClose(Connection connection, TransportException cause) {}
}
