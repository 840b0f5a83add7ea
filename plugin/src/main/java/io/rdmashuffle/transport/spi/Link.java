package io.rdmashuffle.transport.spi;

import java.net.InetAddress;

/** A local address, its subnet and the device behind it. */
public record Link(InetAddress ip, int prefixLength, String device) {
  public boolean hasFamilyOf(InetAddress other) {
    return ip.getAddress().length == other.getAddress().length;
  }

  /** Whether the other address lies in this subnet. */
  public boolean contains(InetAddress other) {
    if (!hasFamilyOf(other)) {
      return false;
    }
    byte[] ours = ip.getAddress();
    byte[] theirs = other.getAddress();
    for (int bit = 0; bit < Math.min(prefixLength, 8 * ours.length); bit++) {
      if (((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> (bit % 8))) != 0) {
        return false;
      }
    }
    return true;
  }

  @Override
  public String toString() {
    return (device.isEmpty() ? "" : device + " ") + ip.getHostAddress() + "/" + prefixLength;
  }
}
