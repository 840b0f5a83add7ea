package io.rdmashuffle.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class CpuMeterTest {
  private static final long WORK_NANOS = 100_000_000;

  @Test
  void seesOtherThreadsAndKnowsThePluginsByName() throws Exception {
    ExecutorService plugin =
        Executors.newSingleThreadExecutor(r -> new Thread(r, "rdma-shuffle-test"));
    ExecutorService other = Executors.newSingleThreadExecutor();
    Callable<Boolean> work =
        () -> {
          while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < WORK_NANOS) {
            Thread.onSpinWait();
          }
          return true;
        };
    try {
      CpuMeter meter = new CpuMeter();
      plugin.submit(work).get();
      other.submit(work).get();
      CpuMeter.Usage usage = meter.read();

      assertThat(usage.pluginNanos()).isGreaterThan(WORK_NANOS * 9 / 10);
      assertThat(usage.cpuNanos() - usage.pluginNanos()).isGreaterThan(WORK_NANOS * 9 / 10);
    } finally {
      plugin.shutdown();
      other.shutdown();
    }
  }
}
