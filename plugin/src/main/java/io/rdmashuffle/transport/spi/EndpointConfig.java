package io.rdmashuffle.transport.spi;

import java.time.Duration;
import java.util.List;

/**
 * The values of {@code TransportOptions}, which documents and checks them. Each user has a copy.
 */
public final class EndpointConfig implements Cloneable {
  public List<String> devices = List.of();
  public int port;
  public int portRetries;
  public int trafficClass = -1;
  public Duration ackTimeout = Duration.ZERO;
  public boolean relaxedOrdering;
  public int queueDepth = 256;
  public int readDepth = 255;
  public int maxAcceptedConnections = 4096;
  public Duration idleTimeout = Duration.ofMinutes(5);
  public boolean waitForListener = true;
  public String tcpBindHost = "";
  public String tcpAdvertisedHost = "";
  public int tcpAdvertisedPort;
  public int tcpSocketsPerPeer = 2;
  public int tcpThreads = 2;

  public EndpointConfig copy() {
    try {
      return (EndpointConfig) super.clone();
    } catch (CloneNotSupportedException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
