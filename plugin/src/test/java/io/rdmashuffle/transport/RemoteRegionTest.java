package io.rdmashuffle.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RemoteRegionTest {
  private final RemoteRegion region = new RemoteRegion(1L << 40, 5000, 7, -1);
  private final byte[] encoded = region.writeTo(ByteBuffer.allocate(17 + 2 * 4)).array();

  @Test
  void survivesItsEncoding() {
    ByteBuffer in = ByteBuffer.wrap(encoded);
    RemoteRegion decoded = RemoteRegion.readFrom(in);

    assertThat(decoded).isEqualTo(region).hasSameHashCodeAs(region);
    assertThat(List.of(decoded.address(), decoded.length())).containsExactly(1L << 40, 5000L);
    assertThat(List.of(decoded.keyCount(), decoded.rkey(0), decoded.rkey(1)))
        .containsExactly(2, 7, -1);
    assertThat(in.hasRemaining()).isFalse();
    assertThat(decoded).isNotEqualTo(new RemoteRegion(1L << 40, 5000, 7, 0));
  }

  @Test
  void everyTruncationIsRejected() {
    for (int length = 0; length < encoded.length; length++) {
      ByteBuffer in = ByteBuffer.wrap(encoded, 0, length);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> RemoteRegion.readFrom(in))
          .withMessageContaining("cut short");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "-1, 1, 1",
    "0, 0, 1",
    "0, -1, 1",
    "9223372036854775807, 1, 1",
    "0, 1, 0",
    "0, 1, 10",
    "0, 1, 255"
  })
  void anImpossibleRegionIsRejected(long address, long length, int keys) {
    ByteBuffer in = ByteBuffer.allocate(2000).putLong(address).putLong(length).put((byte) keys);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RemoteRegion.readFrom(in.clear()))
        .withMessageStartingWith("No region has");
  }

  @Test
  void keysAreCopiedAndNeverPrinted() {
    int[] keys = {987_654};
    RemoteRegion copy = new RemoteRegion(0, 1, keys);
    keys[0] = 0;
    assertThat(copy.rkey(0)).isEqualTo(987_654);
    assertThat(copy).hasToString("1 bytes at 0x0");
  }
}
