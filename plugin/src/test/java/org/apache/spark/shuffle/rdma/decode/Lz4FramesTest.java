package org.apache.spark.shuffle.rdma.decode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class Lz4FramesTest {
  private final byte[] sample = Lz4Comparison.sample();
  private final byte[] stream = Lz4Comparison.compressed(sample, 64);

  @Test
  void decodesJoinedStreamsHoweverTheBatchIsCut() throws IOException {
    Random random = new Random(3);
    for (int round = 0; round < 100; round++) {
      ByteArrayOutputStream plain = new ByteArrayOutputStream();
      ByteArrayOutputStream joined = new ByteArrayOutputStream();
      for (int block = random.nextInt(4); block >= 0; block--) {
        byte[] bytes = new byte[random.nextInt(1 << random.nextInt(18))];
        random.nextBytes(bytes);
        Arrays.fill(bytes, 0, random.nextInt(bytes.length + 1), (byte) 0);
        plain.write(bytes);
        joined.write(Lz4Comparison.compressed(bytes, 64 << random.nextInt(11)));
      }
      assertThat(
              Lz4Comparison.compare(
                  joined.toByteArray(), 1 + random.nextInt(1 << random.nextInt(20))))
          .as("round " + round)
          .isEqualTo(plain.toByteArray());
    }
  }

  @Test
  void everyFlippedBitIsRefusedOrHarmlessJustAsForLz4Java() {
    int refused = 0;
    for (int bit = 0; bit < 8 * stream.length; bit++) {
      byte[] damaged = stream.clone();
      damaged[bit / 8] ^= (byte) (1 << bit % 8);
      byte[] decoded = Lz4Comparison.compare(damaged, 100);
      assertThat(decoded == null ? sample : decoded).isEqualTo(sample);
      refused += decoded == null ? 1 : 0;
    }
    assertThat(refused).isGreaterThan(7 * stream.length);
  }

  @Test
  void aStreamThatEndsInsideAFrameOrItsHeaderIsRefused() {
    long taken =
        IntStream.range(1, stream.length)
            .filter(length -> Lz4Comparison.compare(Arrays.copyOf(stream, length), 100) != null)
            .count();
    assertThat(taken).as("the ends of the five frames").isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource({
    "32, 10, 33554432",
    "32, 2000000000, 33554432",
    "16, 33554432, 33554432",
    "32, 10, -1"
  })
  void aClaimedLengthIsRefusedBeforeAnythingIsAllocated(int method, int storedLength, int length) {
    byte[] frame = new byte[100];
    Lz4Format.putHeader(frame, method | 15, storedLength, length, 0);
    Lz4Frames frames = Lz4Comparison.framesOf(frame, 100);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    assertThatThrownBy(frames::nextChunk).isInstanceOf(IOException.class);
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(16 << 20);
    assertThat(frames.array()).isEmpty();
  }
}
