package io.rdmashuffle.transport;

/**
 * Where a peer listens.
 *
 * @param kind the transport that listens there
 * @param host an IPv4 or IPv6 address, or a name that resolves to one
 * @param port on verbs an rdma_cm service id, which no firewall sees
 * @param device the listener's device, for messages only; may be empty
 */
public record Address(Kind kind, String host, int port, String device) {
  /** Throws IllegalArgumentException for an empty host or a port outside 1 to 65535. */
  public Address {
    if (host.isBlank() || port < 1 || port > 65535) {
      throw new IllegalArgumentException(
          "An address needs a host and a port from 1 to 65535, not '" + host + "' and " + port);
    }
  }

  /** An address whose device is not known. */
  public Address(Kind kind, String host, int port) {
    this(kind, host, port, "");
  }

  @Override
  public String toString() {
    String place = (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    return kind + " " + place + (device.isEmpty() ? "" : " (" + device + ")");
  }
}
