package io.rdmashuffle.transport.spi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Handshake.Verdict;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HandshakeTest {
  private final Token token = Token.random();

  @Test
  void theHelloFitsRdmaCmAndMayBePadded() {
    byte[] hello = Handshake.hello(token);
    assertThat(hello.length).isEqualTo(Handshake.HELLO_BYTES).isLessThanOrEqualTo(56);
    assertThat(judge(hello)).isEqualTo(Verdict.ACCEPTED);
    assertThat(judge(Arrays.copyOf(hello, 56))).isEqualTo(Verdict.ACCEPTED);
  }

  @Test
  void everyBitOfTheMagicTheVersionAndTheTokenCounts() {
    for (int bit = 0; bit < 8 * Handshake.HELLO_BYTES; bit++) {
      byte[] hello = Handshake.hello(token);
      hello[bit / 8] ^= (byte) (1 << (bit % 8));
      Verdict expected =
          switch (bit / 8) {
            case 4, 5 -> Verdict.WRONG_VERSION;
            case 6, 7 -> Verdict.ACCEPTED;
            default -> Verdict.WRONG_TOKEN;
          };
      assertThat(judge(hello)).as("bit " + bit).isEqualTo(expected);
    }
  }

  @Test
  void aShortHelloHasNoToken() {
    for (int length = 0; length < Handshake.HELLO_BYTES; length++) {
      assertThat(judge(Arrays.copyOf(Handshake.hello(token), length)))
          .isEqualTo(Verdict.WRONG_TOKEN);
    }
  }

  @Test
  void anAcceptanceCarriesTheKeyIndex() throws TransportException {
    ByteBuffer reply = ByteBuffer.wrap(Handshake.reply(Verdict.ACCEPTED, 8));
    assertThat(Handshake.keyIndexOf(reply, "the peer")).isEqualTo(8);
  }

  @ParameterizedTest
  @CsvSource({
    "WRONG_TOKEN, 0, REJECTED",
    "WRONG_VERSION, 0, VERSION",
    "BUSY, 0, BUSY",
    "ACCEPTED, 9, PROTOCOL",
    "ACCEPTED, -1, PROTOCOL"
  })
  void anyOtherReplyHasItsReason(Verdict verdict, int keyIndex, Reason reason) {
    assertMeans(Handshake.reply(verdict, keyIndex), reason);
  }

  @Test
  void whatIsNoReplyIsAProtocolError() {
    assertMeans("HTTP/1.1 400".getBytes(UTF_8), Reason.PROTOCOL);
    assertMeans(Handshake.hello(token), Reason.PROTOCOL);
    assertMeans(Arrays.copyOf(Handshake.reply(Verdict.ACCEPTED, 0), 7), Reason.PROTOCOL);
  }

  private Verdict judge(byte[] hello) {
    return Handshake.judge(
            ByteBuffer.wrap(hello),
            shown ->
                token.equals(shown)
                    ? new Transport.Tenant(null, null, Transport.Room.ALWAYS)
                    : null)
        .verdict();
  }

  private static void assertMeans(byte[] reply, Reason reason) {
    assertThatExceptionOfType(TransportException.class)
        .isThrownBy(() -> Handshake.keyIndexOf(ByteBuffer.wrap(reply), "the peer"))
        .withMessageContaining("the peer")
        .extracting(TransportException::reason)
        .isEqualTo(reason);
  }
}
