package org.apache.spark.shuffle.rdma.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.HostLimits;
import io.rdmashuffle.util.Platform;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ExecutorHost;
import org.apache.spark.shuffle.rdma.settings.MemoryPlan;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An executor with 16 GiB of heap has written 30 GiB, unless a test says otherwise. */
class BudgetAdviceTest {
  private static final long GIB = 1 << 30;
  private static final Pattern SETTING = Pattern.compile("(spark\\.[\\w.]+)=(\\d+m)");

  private final SparkConf conf = new SparkConf(false).set("spark.executor.memory", "16g");
  private final Map<String, Long> counters = new HashMap<>();
  private Platform platform = Platform.BARE;
  private long hostBytes = 64 * GIB;
  private long memlock = Long.MAX_VALUE;
  private int devices = 1;

  BudgetAdviceTest() {
    set(Counter.BYTES_DIRECT, GIB);
    set(Counter.BYTES_STAGED, 29 * GIB);
    set(Counter.OUTPUT_BYTES_PEAK, 30 * GIB);
  }

  @ParameterizedTest(name = "{0}, {1} devices, {2} GiB")
  @CsvSource({"YARN, 1, 30", "YARN, 1, 1", "KUBERNETES, 2, 30", "KUBERNETES, 1, 4"})
  void theSettingsGiveTheBudgetAndLeaveSparkItsOverhead(Platform where, int count, long gibibytes)
      throws IOException {
    platform = where;
    devices = count;
    set(Counter.OUTPUT_BYTES_PEAK, gibibytes * GIB);
    long sparks = overheadLeftToSpark();
    String advice = advice();
    assertThat(advice).contains("A pin budget of " + gibibytes + ".0 GiB");
    assertThat(advice.contains("onDemandPaging")).isEqualTo(where != Platform.YARN);

    SETTING.matcher(advice).results().forEach(found -> conf.set(found.group(1), found.group(2)));

    assertThat(plan().pinnedBytes()).isGreaterThan(gibibytes * GIB);
    assertThat(overheadLeftToSpark()).isBetween(sparks, sparks + GIB);
  }

  @Test
  void aCgroupNeedsAHigherLimitAndABareHostOnlyTheBudget() throws IOException {
    assertThat(advice())
        .contains("share a quarter", "maxPinnedBytes=33792m")
        .doesNotContain("memoryOverhead", "memlock");
    platform = Platform.CONTAINER;
    assertThat(advice()).contains("maxPinnedBytes=33792m", "cgroup by 32.7 GiB");
  }

  @Test
  void namesOnlyTheMemlockLimitIfThatWasTheCause() throws IOException {
    hostBytes = 512 * GIB;
    memlock = GIB;
    assertThat(advice()).contains("memlock limit from 1.0 GiB").doesNotContain("maxPinnedBytes");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "OUTPUTS_OVER_REGIONS, spark.shuffle.rdma.maxRegions, false",
    "OUTPUTS_OVER_DIRECTORY, spark.shuffle.rdma.directoryBytes, false",
    "OUTPUTS_REFUSED, Registering 7 outputs failed, false",
    "UNPINNED_BYTES, Hosts ran short of memory, true",
    "OUTPUTS_UNREGISTERED, share a quarter, true",
    "RETRIES, No bound explains it, false"
  })
  void findsTheCauseWhereTheBudgetWasLargeEnough(Counter cause, String text, boolean namesBudget)
      throws IOException {
    hostBytes = 512 * GIB;
    set(cause, 7);
    assertThat(advice()).contains(text);
    assertThat(advice().contains("would have been enough")).isEqualTo(namesBudget);
  }

  @Test
  void isSilentUnlessMostBytesWereStaged() throws IOException {
    set(Counter.BYTES_DIRECT, 29 * GIB);
    assertThat(advice()).isEmpty();
    counters.clear();
    assertThat(advice()).isEmpty();
  }

  private void set(Counter counter, long value) {
    counters.put(counter.toString(), value);
  }

  private MemoryPlan plan() throws IOException {
    HostLimits limits = new HostLimits(memlock, 1024, 4096);
    ExecutorHost host =
        new ExecutorHost(limits, platform, hostBytes, Long.MAX_VALUE, Long.MAX_VALUE, 4);
    return MemoryPlan.of(conf, host, new MemoryPlan.Devices(devices, 0, false));
  }

  private long overheadLeftToSpark() throws IOException {
    long taken = plan().fixedBytes() + plan().pinnedBytes() / devices;
    return new SparkSettings(conf).overheadBytes() - taken;
  }

  private String advice() throws IOException {
    MemoryPlan plan = plan();
    set(Counter.PINNED_BUDGET, plan.pinnedBytes());
    PinTerms terms =
        new PinTerms(
            platform,
            plan.source(),
            devices,
            plan.askedBytes(),
            new SparkSettings(conf).overheadBytes(),
            memlock,
            plan.fixedBytes(),
            plan.directoryBytes(),
            16_384,
            "");
    CounterView view = new CounterView(counters);
    return BudgetAdvice.of(view, List.of(new BudgetAdvice.Owner(view, terms))).orElse("");
  }
}
