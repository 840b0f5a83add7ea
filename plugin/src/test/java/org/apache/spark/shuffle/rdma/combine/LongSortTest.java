package org.apache.spark.shuffle.rdma.combine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LongSortTest {
  /** The mask has the bits in which the words may differ. */
  @ParameterizedTest
  @ValueSource(
      longs = {-1, 0, 1, 0x1ff, Long.MIN_VALUE, 0x8000_0000_0000_ffffL, 0x0001_0100_0010_0001L})
  void sortsARangeAsTheJdkDoesAndLeavesTheRest(long mask) {
    SplittableRandom random = new SplittableRandom(mask);
    for (int count : new int[] {0, 1, 127, 128, 129, 5_000, 100_000}) {
      long shared = random.nextLong();
      long[] words = random.longs(count + 5).map(word -> shared ^ (word & mask)).toArray();
      long[] expected = words.clone();
      Arrays.sort(expected, 2, 2 + count);

      LongSort.sort(words, 2, 2 + count);

      assertThat(words).isEqualTo(expected);
    }
  }
}
