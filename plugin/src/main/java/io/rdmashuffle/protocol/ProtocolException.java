package io.rdmashuffle.protocol;

import java.io.IOException;

/** A peer's record or message is malformed, or of another protocol version. */
public final class ProtocolException extends IOException {
  private final boolean otherVersion;

  private ProtocolException(String message, boolean otherVersion) {
    super(message);
    this.otherVersion = otherVersion;
  }

  static ProtocolException malformed(String what, Object why) {
    return new ProtocolException("A peer's " + what + " is malformed: " + why, false);
  }

  static void requireVersion(int version) throws ProtocolException {
    if (version != EndpointRecord.VERSION) {
      throw new ProtocolException(
          "The peer speaks shuffle protocol %s, and this side %s. Use the same jar on all hosts."
              .formatted(version, EndpointRecord.VERSION),
          true);
    }
  }

  public boolean isOtherVersion() {
    return otherVersion;
  }
}
