package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.TransportException.Reason;
import java.util.LinkedHashSet;
import java.util.Set;

/** Bounds the sockets that all of a transport's listeners hold. Thread-safe. */
final class SocketLimit {
  static final int MAX_STRANGERS = 256;

  private final int maxConnections;
  private final Set<PeerSocket> strangers = new LinkedHashSet<>();
  private int connections;

  SocketLimit(int maxConnections) {
    this.maxConnections = maxConnections;
  }

  /**
   * Counts a socket that has shown no token yet. The oldest makes room, so silent sockets cannot
   * lock out a peer that says hello at once.
   */
  synchronized void addStranger(PeerSocket wire) {
    if (strangers.size() == MAX_STRANGERS) {
      PeerSocket oldest = strangers.iterator().next();
      strangers.remove(oldest);
      oldest.loop.execute(() -> oldest.end(Reason.BUSY, "too many sockets await a hello", null));
    }
    strangers.add(wire);
  }

  /** False if the socket has had to make room, and is about to end. */
  synchronized boolean removeStranger(PeerSocket wire) {
    return strangers.remove(wire);
  }

  synchronized boolean tryAddConnection() {
    if (connections == maxConnections) {
      return false;
    }
    connections++;
    return true;
  }

  synchronized void removeConnection() {
    connections--;
  }
}
