package io.rdmashuffle.transport.verbs;

import java.time.Duration;

/**
 * How long the accepting side bears with a silent peer.
 *
 * @param handshake until a half-open connection is dropped
 * @param keepAlive between probes of an open one
 */
record AcceptTimeouts(Duration handshake, Duration keepAlive) {
  static final AcceptTimeouts DEFAULT =
      new AcceptTimeouts(Duration.ofSeconds(30), Duration.ofMinutes(2));
}
