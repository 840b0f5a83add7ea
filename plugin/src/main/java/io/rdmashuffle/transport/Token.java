package io.rdmashuffle.transport;

import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The secret that a listener demands of each connection. Immutable; never prints its value. */
public final class Token {
  /** The length of every token. */
  public static final int BYTES = 32;

  private final byte[] secret;

  private Token(byte[] secret) {
    this.secret = secret;
  }

  /** A new token from the system's secure random source. */
  public static Token random() {
    byte[] secret = new byte[BYTES];
    new SecureRandom().nextBytes(secret);
    return new Token(secret);
  }

  /**
   * The token with a copy of these bytes.
   *
   * @throws IllegalArgumentException unless there are exactly {@link #BYTES}
   */
  public static Token of(byte[] secret) {
    if (secret.length != BYTES) {
      throw new IllegalArgumentException("A token has " + BYTES + " bytes, not " + secret.length);
    }
    return new Token(secret.clone());
  }

  /** A copy of the secret, to pass to peers over a channel that you trust. */
  public byte[] toBytes() {
    return secret.clone();
  }

  /** Compares in constant time. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Token token && MessageDigest.isEqual(secret, token.secret);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(secret);
  }

  @Override
  public String toString() {
    return "Token(hidden)";
  }
}
