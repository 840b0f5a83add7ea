package org.apache.spark.shuffle.rdma.monitor;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.spark.metrics.source.Source;

/** Gives Spark's sinks a gauge for each counter. One scrape reads one snapshot. Thread-safe. */
final class CounterSource implements Source {
  private static final long SNAPSHOT_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private final MetricRegistry registry = new MetricRegistry();
  private final Supplier<Map<String, Long>> counters;
  private final Set<String> offered = new HashSet<>();
  private Map<String, Long> snapshot = Map.of();
  private long takenNanos = System.nanoTime() - SNAPSHOT_NANOS;

  CounterSource(Supplier<Map<String, Long>> counters) {
    this.counters = counters;
  }

  @Override
  public String sourceName() {
    return "rdmaShuffle";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }

  /** Adds gauges for names that are new. Spark's registry follows this one. */
  void offer(Set<String> names) {
    synchronized (offered) {
      for (String name : names) {
        if (offered.size() < ExecutorReport.MAX_COUNTERS && offered.add(name)) {
          registry.register(name, (Gauge<Long>) () -> valueOf(name));
        }
      }
    }
  }

  private synchronized long valueOf(String name) {
    if (System.nanoTime() - takenNanos >= SNAPSHOT_NANOS) {
      snapshot = counters.get();
      takenNanos = System.nanoTime();
    }
    return snapshot.getOrDefault(name, 0L);
  }
}
