package io.rdmashuffle.transport.spi;

import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Transport.Tenant;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The first exchange on every transport: rdma_cm's private data, or a socket's first bytes. It is
 * big-endian, and a fabric may pad it with zeroes.
 *
 * <pre>
 * hello: 0: magic | 4: version | 6: all ones | 7: need | 8: token
 * reply: 0: magic | 4: version | 6: verdict | 7: key index
 * </pre>
 */
public final class Handshake {
  public static final int HELLO_BYTES = 8 + Token.BYTES;
  public static final int REPLY_BYTES = 8;

  private static final int MAGIC = 0x52444d53;
  private static final short VERSION = 1;

  private static final byte NEEDED = -1;
  private static final byte OPTIONAL = -2;

  /** The listener's answer. The order is the wire format. */
  public enum Verdict {
    ACCEPTED,
    WRONG_TOKEN,
    WRONG_VERSION,
    BUSY
  }

  /** A verdict, with the tenant if it is an acceptance. */
  public record Admission(Verdict verdict, @Nullable Tenant tenant) {
    public static final Admission BUSY = new Admission(Verdict.BUSY, null);
  }

  private Handshake() {}

  public static byte[] hello(Token token) {
    return hello(token, false);
  }

  /** An optional connection is one that its peer can do without. */
  public static byte[] hello(Token token, boolean optional) {
    // No reply has these two bytes, so an echo is never taken for an acceptance.
    byte need = optional ? OPTIONAL : NEEDED;
    return start(HELLO_BYTES).put((byte) -1).put(need).put(token.toBytes()).array();
  }

  /** For a hello that was accepted. */
  public static boolean isOptional(ByteBuffer hello) {
    return hello.get(7) == OPTIONAL;
  }

  /** Judges whatever a stranger sent, from index 0 to the limit. */
  public static Admission judge(ByteBuffer hello, Function<Token, @Nullable Tenant> tenants) {
    if (hello.limit() < HELLO_BYTES || hello.getInt(0) != MAGIC) {
      return new Admission(Verdict.WRONG_TOKEN, null);
    }
    if (hello.getShort(4) != VERSION) {
      return new Admission(Verdict.WRONG_VERSION, null);
    }
    byte[] shown = new byte[Token.BYTES];
    hello.get(8, shown);
    Tenant tenant = tenants.apply(Token.of(shown));
    if (tenant == null) {
      return new Admission(Verdict.WRONG_TOKEN, null);
    }
    return tenant.room().forConnection(isOptional(hello))
        ? new Admission(Verdict.ACCEPTED, tenant)
        : Admission.BUSY;
  }

  public static byte[] reply(Verdict verdict, int keyIndex) {
    return start(REPLY_BYTES).put((byte) verdict.ordinal()).put((byte) keyIndex).array();
  }

  /** Whether one of our listeners sent this, and not the fabric or another program. */
  public static boolean isReply(ByteBuffer reply) {
    return reply.limit() >= REPLY_BYTES && reply.getInt(0) == MAGIC;
  }

  /** The key index in an acceptance. Throws what any other reply means. */
  public static int keyIndexOf(ByteBuffer reply, Object peer) throws TransportException {
    if (!isReply(reply)) {
      throw new TransportException(
          Reason.PROTOCOL, "Another program listens on " + peer + ". Check the address and port.");
    }
    int verdict = reply.get(6);
    int keyIndex = reply.get(7);
    if (reply.getShort(4) != VERSION || verdict == Verdict.WRONG_VERSION.ordinal()) {
      throw new TransportException(
          Reason.VERSION,
          "%s speaks protocol version %s, and this side %s. Use the same jar on both."
              .formatted(peer, reply.getShort(4), VERSION));
    }
    if (verdict == Verdict.WRONG_TOKEN.ordinal()) {
      throw new TransportException(
          Reason.REJECTED, peer + " rejected the token. Use the one that it listens with.");
    }
    if (verdict == Verdict.BUSY.ordinal()) {
      throw new TransportException(
          Reason.BUSY, peer + " can take no more connections. Raise its connection limit.");
    }
    if (verdict != Verdict.ACCEPTED.ordinal()
        || keyIndex < 0
        || keyIndex >= RemoteRegion.MAX_KEYS) {
      throw new TransportException(Reason.PROTOCOL, peer + " sent a malformed handshake.");
    }
    return keyIndex;
  }

  private static ByteBuffer start(int bytes) {
    return ByteBuffer.allocate(bytes).putInt(MAGIC).putShort(VERSION);
  }
}
