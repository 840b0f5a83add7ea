package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.features.YarnJobs.BeyondTheDefaultBudget;
import io.rdmashuffle.it.features.YarnJobs.FiveTimesTheBudget;
import io.rdmashuffle.it.jobs.ServiceDaemon;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Needs YARN's jars and a distribution of Spark, so only {@code it/checks/full/yarn} runs it. */
@RequiresRdma
class YarnOnVerbs extends OnYarn {
  private static final int DEFAULT_OVERHEAD_MIB = 384;

  @Override
  Duration deadline() {
    return Duration.ofMinutes(20);
  }

  @Test
  @Timeout(value = 25, unit = TimeUnit.MINUTES)
  void withTheSettingsOfTheTuningPageAllBytesAreDirect() throws IOException {
    // One executor may run both map tasks, and the files have some framing.
    int written = BeyondTheDefaultBudget.MEBIBYTES + 8;
    useLocalJars();
    spark.installPlugin();
    spark.setDefaults(
        "spark.shuffle.rdma.maxPinnedBytes " + written + "m",
        "spark.executor.memoryOverhead " + (DEFAULT_OVERHEAD_MIB + written + 1024) + "m",
        // These only spare an emulated guest time and timeouts.
        "spark.shuffle.compress false",
        "spark.yarn.am.waitTime 10min",
        "spark.network.timeout 10min");
    long packets = Guest.here().packetsReceived();

    String log = run(BeyondTheDefaultBudget.class, manualsCommand("YARN", "cluster"));

    Map<String, Long> counters = countersAfter(BeyondTheDefaultBudget.JOB);
    long arrived = Guest.here().packetsReceived() - packets;
    System.out.printf("%d packets; %s%n", arrived, counters);
    Checks.assertDirect(counters, "verbs");
    assertThat(counters.get("pinned.bytes"))
        .isGreaterThan((long) BeyondTheDefaultBudget.MEBIBYTES << 20);
    assertThat(arrived).isGreaterThan(counters.get("bytes.direct") / 4096);
    assertThat(log).contains("pin budget " + written + " MiB");
    assertThat(Checks.pluginWarnings(log)).isEmpty();
    assertThat(yarn.nodeManagerLog())
        .contains("Physical memory check enabled: true", "Strict memory control enabled: false")
        .doesNotContain("memory limit");
  }

  @Test
  @Timeout(value = 25, unit = TimeUnit.MINUTES)
  void withDefaultMemoryTheHostServiceKeepsFiveTimesTheBudgetDirect() throws IOException {
    useLocalJars();
    spark.installPlugin();
    try (ServiceDaemon service = new ServiceDaemon(PluginJar.path(), "verbs", List.of())) {
      spark.setDefaults(
          "spark.shuffle.rdma.service.socket " + service.socket(),
          "spark.shuffle.compress false",
          "spark.yarn.am.waitTime 10min",
          "spark.network.timeout 10min");
      long packets = Guest.here().packetsReceived();
      String log = run(FiveTimesTheBudget.class, manualsCommand("YARN", "cluster"));
      Map<String, Long> counters = countersAfter(FiveTimesTheBudget.JOB);
      System.out.printf("%s%n%s%n", counters, service.log());

      Checks.assertCarried(counters, "verbs");
      assertThat(counters.get("bytes.verbs") + counters.get("bytes.local"))
          .isGreaterThan(5 * counters.get("pinned.budget"));
      assertThat(counters.get("bytes.direct"))
          .isGreaterThanOrEqualTo(counters.get("bytes.verbs") * 95 / 100);
      assertThat(Guest.here().packetsReceived() - packets)
          .isGreaterThan(counters.get("bytes.verbs") / 4096);
      assertThat(log).contains("from the memory overhead");
      assertThat(Checks.pluginWarnings(log)).isEmpty();
      assertThat(yarn.nodeManagerLog()).doesNotContain("memory limit");
      Checks.await(
          "the service has released it",
          () -> service.metric("applications") + service.metric("pinned_bytes") == 0);
    }
  }
}
