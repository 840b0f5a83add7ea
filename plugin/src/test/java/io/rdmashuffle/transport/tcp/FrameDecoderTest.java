package io.rdmashuffle.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.rdmashuffle.transport.tcp.Frames.Status;
import java.io.ByteArrayOutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FrameDecoderTest {
  /** Writes every frame out again, so that a faithful decoder reproduces its input. */
  private static final class Echo implements FrameDecoder.Sink {
    final ByteArrayOutputStream out = new ByteArrayOutputStream();

    @Override
    public void onRead(ByteBuffer ranges, int count, int bytes) {
      assertThat(IntStream.range(0, count).mapToLong(i -> Frames.length(ranges, i)).sum())
          .isEqualTo(bytes)
          .isBetween((long) count, (long) Frames.MAX_PAYLOAD_BYTES);
      out.writeBytes(RawPeer.header(Frames.READ, count));
      out.writeBytes(ranges.array());
    }

    @Override
    public void onWrite(int key, long address, int length) {
      assertThat(length).isBetween(1, Frames.MAX_PAYLOAD_BYTES);
      out.writeBytes(RawPeer.request(Frames.WRITE, key, address, length));
    }

    @Override
    public void onMessage(ByteBuffer message) {
      out.writeBytes(RawPeer.header(Frames.SEND, message.remaining()));
      out.writeBytes(message.array());
    }

    @Override
    public void onData(int length) {
      out.writeBytes(RawPeer.header(Frames.DATA, length));
    }

    @Override
    public void onPayload(ByteBuffer source, int index, int length) {
      out.write(source.array(), source.arrayOffset() + index, length);
    }

    @Override
    public void onStatus(Status status) {
      out.writeBytes(RawPeer.header(Frames.STATUS, status.ordinal()));
    }
  }

  @Test
  void framesSurviveAnyCuts() throws ProtocolException {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      byte[] stream = validStream(random);
      Echo echo = new Echo();

      feedInCuts(stream, echo, random);

      assertThat(echo.out.toByteArray()).as("seed " + seed).isEqualTo(stream);
    }
  }

  @Test
  void damageGivesAProtocolErrorOrOtherFramesAndNeverInventedBytes() {
    int rejected = 0;
    for (int seed = 0; seed < 5000; seed++) {
      Random random = new Random(seed);
      byte[] stream = validStream(random);
      stream[random.nextInt(stream.length)] = (byte) random.nextInt();
      Echo echo = new Echo();

      try {
        feedInCuts(stream, echo, random);
      } catch (ProtocolException e) {
        rejected++;
      }

      assertThat(echo.out.toByteArray())
          .as("seed " + seed)
          .isEqualTo(Arrays.copyOf(stream, echo.out.size()));
    }
    assertThat(rejected).isBetween(1, 4999);
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0",
    "6, 0",
    "1, 0",
    "1, 513",
    "1, 268435457",
    "2, 2",
    "3, -1",
    "3, 2041",
    "4, 0",
    "4, 8388609",
    "5, -1",
    "5, 3"
  })
  void aHeaderOutOfRangeIsRejected(byte type, int value) {
    assertRejected(RawPeer.header(type, value));
  }

  @ParameterizedTest
  @CsvSource({"0, 1", "5, -1", "8388608, 1", "2147483647, 2147483647"})
  void rangesOfImpossibleLengthsAreRejected(int first, int second) {
    ByteBuffer frame = Frames.start(Frames.READ, 2, 2 * Frames.RANGE_BYTES);
    assertRejected(Frames.putRange(Frames.putRange(frame, 1, 0, first), 1, 0, second).array());
  }

  private static void assertRejected(byte[] stream) {
    Echo echo = new Echo();
    assertThatExceptionOfType(ProtocolException.class)
        .isThrownBy(() -> new FrameDecoder(echo).feed(ByteBuffer.wrap(stream)));
    assertThat(echo.out.size()).isZero();
  }

  private static void feedInCuts(byte[] stream, Echo echo, Random random) throws ProtocolException {
    FrameDecoder decoder = new FrameDecoder(echo);
    for (int done = 0; done < stream.length; ) {
      int length = Math.min(stream.length - done, 1 + random.nextInt(40));
      decoder.feed(ByteBuffer.wrap(stream, done, length));
      done += length;
    }
  }

  private static byte[] validStream(Random random) {
    ByteBuffer out = ByteBuffer.allocate(2000);
    for (int i = 0; i < 10; i++) {
      byte[] bytes = new byte[1 + random.nextInt(30)];
      random.nextBytes(bytes);
      int key = random.nextInt();
      switch (random.nextInt(6)) {
        case 0 -> {
          Frames.putRange(out.put(RawPeer.header(Frames.READ, 2)), key, random.nextLong(), 1);
          Frames.putRange(out, key + 1, random.nextLong(), bytes.length);
        }
        case 1 ->
            out.put(RawPeer.request(Frames.WRITE, key, random.nextLong(), bytes.length)).put(bytes);
        case 2 -> out.put(RawPeer.header(Frames.SEND, bytes.length)).put(bytes);
        case 3 -> out.put(RawPeer.header(Frames.SEND, 0));
        case 4 -> out.put(RawPeer.header(Frames.DATA, bytes.length)).put(bytes);
        default -> out.put(RawPeer.header(Frames.STATUS, random.nextInt(3)));
      }
    }
    return Arrays.copyOf(out.array(), out.position());
  }
}
