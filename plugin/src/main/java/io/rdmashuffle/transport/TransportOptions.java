package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.EndpointConfig;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/**
 * An endpoint's settings. Immutable: each {@code with} call returns a changed copy, and throws
 * IllegalArgumentException for a value out of range.
 */
public final class TransportOptions {
  private static final int MAX_PORT = 65535;
  private static final Duration MAX_ACK_TIMEOUT = Duration.ofMinutes(1);

  private final EndpointConfig config;

  private TransportOptions(EndpointConfig config) {
    this.config = config;
  }

  /** Every setting at its default. */
  public static TransportOptions defaults() {
    return new TransportOptions(new EndpointConfig());
  }

  /** RDMA devices, interfaces or subnets to use. Default: none, which chooses automatically. */
  public TransportOptions withDevices(List<String> value) {
    return with(copy -> copy.devices = List.copyOf(value));
  }

  /** The port to listen on, and how many later ones to try. Default: 0, any free port. */
  public TransportOptions withPort(int value, int retries) {
    return with(
        copy -> {
          copy.port = within("port", value, 0, MAX_PORT);
          copy.portRetries = within("port retries", retries, 0, Integer.MAX_VALUE);
        });
  }

  /** The RoCE traffic class, 0 to 255. Default: -1, the device's own. */
  public TransportOptions withTrafficClass(int value) {
    return with(copy -> copy.trafficClass = within("traffic class", value, -1, 255));
  }

  /**
   * How long a device waits for an answer before it sends again, up to a minute. It is rounded up
   * to 4.096 µs times a power of two. Default: zero, which leaves it to the kernel.
   */
  @Internal
  public TransportOptions withAckTimeout(Duration value) {
    if (value.isNegative() || value.compareTo(MAX_ACK_TIMEOUT) > 0) {
      throw new IllegalArgumentException("The ACK timeout must be from 0 to 60 s, not " + value);
    }
    return with(copy -> copy.ackTimeout = value);
  }

  /** Whether regions that peers READ ask for PCIe's relaxed ordering too. Default: false. */
  @Internal
  public TransportOptions withRelaxedOrdering(boolean value) {
    return with(copy -> copy.relaxedOrdering = value);
  }

  /** The most work requests on one queue pair, if the device allows so many. Default: 256. */
  public TransportOptions withQueueDepth(int value) {
    return with(copy -> copy.queueDepth = within("queue depth", value, 1, 16384));
  }

  /** The most READs open on the wire for one queue pair. Default: what both devices allow. */
  public TransportOptions withReadDepth(int value) {
    return with(copy -> copy.readDepth = within("read depth", value, 1, 255));
  }

  /** The most connections that each device, or tcp, accepts at once. Default: 4096. */
  public TransportOptions withMaxAcceptedConnections(int value) {
    return with(copy -> copy.maxAcceptedConnections = within("connections", value, 1, 1 << 20));
  }

  /** How long an outgoing connection may be unused before it closes. Default: 5 minutes. */
  public TransportOptions withIdleTimeout(Duration value) {
    if (value.isNegative() || value.isZero()) {
      throw new IllegalArgumentException("The idle timeout must be positive, not " + value);
    }
    return with(copy -> copy.idleTimeout = value);
  }

  /** Whether connecting goes on while nothing listens on the peer's port. Default: true. */
  public TransportOptions withWaitForListener(boolean value) {
    return with(copy -> copy.waitForListener = value);
  }

  /** The address that tcp listens on. Default: empty, all of this host's. */
  public TransportOptions withTcpBindHost(String value) {
    return with(copy -> copy.tcpBindHost = value);
  }

  /** What tcp tells peers. An empty host, or port 0, stands for the bound one, as by default. */
  public TransportOptions withTcpAdvertised(String host, int advertisedPort) {
    return with(
        copy -> {
          copy.tcpAdvertisedHost = host;
          copy.tcpAdvertisedPort = within("advertised port", advertisedPort, 0, MAX_PORT);
        });
  }

  /** How many sockets {@link Rails} opens to a tcp peer. Default: 2. */
  public TransportOptions withTcpSocketsPerPeer(int value) {
    return with(copy -> copy.tcpSocketsPerPeer = within("sockets per peer", value, 1, 16));
  }

  /** How many threads serve all sockets. Default: 2. */
  public TransportOptions withTcpThreads(int value) {
    return with(copy -> copy.tcpThreads = within("tcp threads", value, 1, 128));
  }

  @Internal
  public EndpointConfig config() {
    return config.copy();
  }

  private TransportOptions with(Consumer<EndpointConfig> change) {
    EndpointConfig copy = config.copy();
    change.accept(copy);
    return new TransportOptions(copy);
  }

  private static int within(String name, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          "The %s must be from %s to %s, not %s".formatted(name, least, most, value));
    }
    return value;
  }
}
