package io.rdmashuffle.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Seeded properties of all parsers. */
class ParsersTest {
  private static final int SEEDS = 3000;
  private static final long[] EDGES = {0, -1, 1, Long.MAX_VALUE, Long.MIN_VALUE, Integer.MAX_VALUE};

  @Test
  void recordsAndMessagesSurviveTheirEncoding() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      Samples samples = new Samples(seed);
      EndpointRecord record = samples.record();
      assertThat(EndpointRecords.decode(EndpointRecords.encode(record)))
          .as("seed " + seed)
          .isEqualTo(record);
      Notice notice = samples.notice();
      assertThat(NoticeFormat.read(new ByteArrayInputStream(NoticeFormat.encode(notice))))
          .as("seed " + seed)
          .isEqualTo(notice);
      Message message = samples.message();
      assertThat(Messages.decode(Messages.encode(message))).as("seed " + seed).isEqualTo(message);
    }
  }

  @ParameterizedTest
  @EnumSource
  void damageIsRejectedOrLeavesAValueThatIsSafeToUse(Parser parser) {
    int rejected = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
      Samples samples = new Samples(seed);
      byte[] input = parser.sample(samples);
      assertThat(accepts(parser, input, seed)).as("seed " + seed).isTrue();
      rejected += accepts(parser, damaged(input, samples.random), seed) ? 0 : 1;
      accepts(parser, samples.bytes(samples.random.nextInt(100)), seed);
    }
    assertThat(rejected).isBetween(1, SEEDS - 1);
  }

  @ParameterizedTest
  @EnumSource(names = "DIRECTORY", mode = EnumSource.Mode.EXCLUDE)
  void everyTruncationIsRejected(Parser parser) {
    for (int seed = 0; seed < 30; seed++) {
      byte[] input = parser.sample(new Samples(seed));
      for (int length = 0; length < input.length; length++) {
        assertThat(accepts(parser, Arrays.copyOf(input, length), seed))
            .as("seed " + seed)
            .isFalse();
      }
    }
  }

  @Test
  void anotherVersionIsToldFromDamage() {
    byte[] record = Parser.ENDPOINT_RECORD.sample(new Samples(0));
    record[3]++;
    assertThatExceptionOfType(ProtocolException.class)
        .isThrownBy(() -> EndpointRecords.decode(record))
        .matches(ProtocolException::isOtherVersion);
    byte[] message = Parser.MESSAGE.sample(new Samples(0));
    message[0]++;
    assertThatExceptionOfType(ProtocolException.class)
        .isThrownBy(() -> Messages.decode(ByteBuffer.wrap(message)))
        .matches(ProtocolException::isOtherVersion);
  }

  @Test
  void aBlockTooLongToPlanIsRejected() {
    Extent longest = new Extent(0, 0, Extent.MAX_LENGTH, false, 0);
    ByteBuffer message = Messages.encode(new Message.Located(0, List.of(longest)));
    message.putLong(message.limit() - 13, Extent.MAX_LENGTH + 1);
    assertThatExceptionOfType(ProtocolException.class)
        .isThrownBy(() -> Messages.decode(message))
        .withMessageContaining(Long.toString(Extent.MAX_LENGTH + 1));
  }

  private static boolean accepts(Parser parser, byte[] input, int seed) {
    try {
      return parser.accepts(input);
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError("Seed " + seed + " gave " + HexFormat.of().formatHex(input), e);
    }
  }

  private static byte[] damaged(byte[] input, Random random) {
    ByteBuffer bytes = ByteBuffer.wrap(Arrays.copyOf(input, input.length + 8));
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      int at = random.nextInt(input.length);
      long edge = EDGES[random.nextInt(EDGES.length)];
      switch (random.nextInt(3)) {
        case 0 -> bytes.put(at, (byte) random.nextInt());
        case 1 -> bytes.putInt(at, (int) edge);
        default -> bytes.putLong(at, edge);
      }
    }
    return Arrays.copyOf(bytes.array(), input.length + (random.nextInt(10) == 0 ? 8 : 0));
  }
}
