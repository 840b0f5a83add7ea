package org.apache.spark.shuffle.rdma.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.rdmashuffle.util.HostLimits;
import io.rdmashuffle.util.MemlockNeeds;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryPlanTest {
  private static final long MIB = 1 << 20;
  private static final HostLimits UNLIMITED = memlock(Long.MAX_VALUE);

  private final SparkConf conf = new SparkConf(false);

  /** The table in docs/tuning.md. */
  @ParameterizedTest(name = "overhead {0}")
  @CsvSource({
    "384m, 76, 38, 19, 19",
    "2g, 409, 204, 102, 102",
    "8g, 2483, 256, 128, 409",
    "32g, 12211, 256, 128, 512"
  })
  void sharesOutTwoFifthsOfTheOverhead(
      String overhead, long pinned, long pool, long staging, long directory) throws IOException {
    MemoryPlan plan =
        MemoryPlan.of(conf.set("spark.executor.memoryOverhead", overhead), UNLIMITED, 1);
    assertThat(
            new long[] {
              plan.pinnedBytes() / MIB,
              plan.poolBytes() / MIB,
              plan.stagingBytes() / MIB,
              plan.directoryBytes() / MIB
            })
        .containsExactly(pinned, pool, staging, directory);
    assertThat(plan.limitedByMemlock()).isFalse();
  }

  @Test
  void worksOutTheOverheadAsSparkDoes() {
    assertThat(new SparkSettings(conf).overheadBytes()).isEqualTo(384 * MIB);
    conf.set("spark.executor.memory", "20g");
    assertThat(new SparkSettings(conf).overheadBytes()).isEqualTo(2048 * MIB);
    conf.set("spark.executor.memoryOverheadFactor", "0.25");
    assertThat(new SparkSettings(conf).overheadBytes()).isEqualTo(5120 * MIB);
    conf.set("spark.executor.memoryOverhead", "700");
    assertThat(new SparkSettings(conf).overheadBytes()).isEqualTo(700 * MIB);
  }

  @ParameterizedTest(name = "{0} devices")
  @ValueSource(ints = {1, 2, 4})
  void staysWithinThreeQuartersOfTheMemlockLimit(int devices) throws IOException {
    conf.set(Settings.MAX_PINNED_BYTES.key(), "10g");
    MemoryPlan plan = MemoryPlan.of(conf, memlock(128 * MIB), devices);
    long fixed = plan.poolBytes() + plan.stagingBytes() + plan.directoryBytes();
    assertThat(plan.pinnedBytes() + fixed * devices).isEqualTo(96 * MIB);
    assertThat(plan.limitedByMemlock()).isTrue();
  }

  @ParameterizedTest(name = "{0} devices")
  @ValueSource(ints = {1, 2, 3})
  void theLimitThatItAsksForIsJustEnough(int devices) throws IOException {
    long least = MemlockNeeds.leastLimit(devices);
    assertThat(MemoryPlan.of(conf, memlock(least), devices).poolBytes()).isEqualTo(4 * MIB);
    assertThatIOException()
        .isThrownBy(() -> MemoryPlan.of(conf, memlock(least - 2048), devices))
        .withMessageContainingAll("a limit of " + (least >> 10) + " KiB", "LimitMEMLOCK");
  }

  @Test
  void keepsSizesThatAreSet() throws IOException {
    conf.set(Settings.MAX_PINNED_BYTES.key(), "0")
        .set(Settings.BUFFER_POOL_BYTES.key(), "1m")
        .set(Settings.STAGING_BYTES.key(), "2m")
        .set(Settings.DIRECTORY_BYTES.key(), "3m");
    assertThat(MemoryPlan.of(conf, UNLIMITED, 1))
        .isEqualTo(new MemoryPlan(0, 1 << 20, 2 * MIB, 3 * MIB, false));
  }

  @Test
  void tcpIgnoresTheMemlockLimit() throws IOException {
    assertThat(MemoryPlan.of(conf, memlock(64 << 10), 0))
        .isEqualTo(MemoryPlan.of(conf, UNLIMITED, 0));
  }

  private static HostLimits memlock(long bytes) {
    return new HostLimits(bytes, 1024, 4096);
  }
}
