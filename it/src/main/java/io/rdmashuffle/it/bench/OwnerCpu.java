package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Bulk;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.StageTotals;
import java.io.IOException;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Measures what serving costs an executor. One executor reads a shuffle over and over while the
 * others meter themselves. Launching a task costs more than the serving itself may, so all tasks
 * are launched first and then meet at an agreed time. The hosts' clocks must agree.
 *
 * <p>A JVM also works when nobody reads from it, so the owners first meter a quiet window.
 */
final class OwnerCpu {
  private static final long WINDOW_MILLIS = 8000;

  /** Starting a meter takes a while, and the first byte must not be served before it runs. */
  private static final long GAP_MILLIS = 1000;

  private static final long MAX_LEAD_MILLIS = 32_000;

  /** Also lets the compiler finish what the launch of the task gave it. */
  private long leadMillis = 4000;

  /** One executor's part. The owners have usages, the reader a duration. */
  private record Part(boolean late, CpuMeter.Usage quiet, CpuMeter.Usage usage, long readNanos)
      implements Serializable {
    static final CpuMeter.Usage NO_USAGE = new CpuMeter.Usage(0, 0, 0);
  }

  /** Every pass is checked against {@code expected}. */
  Map<Metric, Double> measure(
      JavaSparkContext context, StageTotals totals, Bulk.Shuffle shuffle, Answer expected)
      throws TimeoutException {
    String reader = Executors.live(context).iterator().next();
    for (; leadMillis <= MAX_LEAD_MILLIS; leadMillis *= 2) {
      totals.take();
      long start = System.currentTimeMillis() + leadMillis + WINDOW_MILLIS + GAP_MILLIS;
      Collection<Part> parts =
          Executors.onEach(
                  context,
                  () ->
                      SparkEnv.get().executorId().equals(reader)
                          ? read(shuffle, expected, start)
                          : serve(start))
              .values();
      if (parts.stream().noneMatch(Part::late)) {
        return perByte(List.copyOf(parts), totals.take().remoteBytes());
      }
    }
    throw new TimeoutException("The executors never met on time; do their clocks agree?");
  }

  private static Map<Metric, Double> perByte(List<Part> parts, long remoteBytes) {
    // The last pass ends after the window, so only a share of the bytes was served within it.
    double readNanos = parts.stream().mapToDouble(Part::readNanos).sum();
    double bytes = remoteBytes * (WINDOW_MILLIS * 1e6 / readNanos);
    return Map.of(
        Metric.THROUGHPUT, remoteBytes * 1e3 / readNanos,
        Metric.OWNER_QUIET_CPU, parts.stream().mapToDouble(p -> p.quiet().cpuNanos()).sum() / bytes,
        Metric.OWNER_CPU, parts.stream().mapToDouble(p -> p.usage().cpuNanos()).sum() / bytes,
        Metric.OWNER_PLUGIN_CPU,
            parts.stream().mapToDouble(p -> p.usage().pluginNanos()).sum() / bytes);
  }

  private static Part read(Bulk.Shuffle shuffle, Answer expected, long start)
      throws InterruptedException {
    boolean late = !sleepUntil(start);
    long startNanos = System.nanoTime();
    do {
      Answer answer = shuffle.readInThisTask();
      if (!answer.equals(expected)) {
        throw new IllegalStateException("Wrong answer: " + answer + " instead of " + expected);
      }
    } while (System.currentTimeMillis() < start + WINDOW_MILLIS);
    return new Part(late, Part.NO_USAGE, Part.NO_USAGE, System.nanoTime() - startNanos);
  }

  private static Part serve(long start) throws IOException, InterruptedException {
    boolean late = !sleepUntil(start - GAP_MILLIS - WINDOW_MILLIS - GAP_MILLIS / 2);
    CpuMeter meter = new CpuMeter();
    sleepUntil(start - GAP_MILLIS);
    CpuMeter.Usage quiet = meter.read();
    sleepUntil(start - GAP_MILLIS / 2);
    meter = new CpuMeter();
    late |= !sleepUntil(start);
    sleepUntil(start + WINDOW_MILLIS);
    return new Part(late, quiet, meter.read(), 0);
  }

  /** Returns false if that time has passed. */
  private static boolean sleepUntil(long epochMillis) throws InterruptedException {
    long left = epochMillis - System.currentTimeMillis();
    Thread.sleep(Math.max(0, left));
    return left >= 0;
  }
}
