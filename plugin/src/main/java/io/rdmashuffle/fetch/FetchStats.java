package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.Kind;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/** What an executor's tasks have read, and how. Thread-safe. */
public final class FetchStats {
  /** Things that are counted, with their names. */
  enum Event {
    READS("reads"),
    DIRECTORY_READS("reads.directory"),
    RETRIES("retries"),
    CONNECTS("connects"),
    POOL_WAITS("pool.waits"),
    BYTES_COPIED("bytes.copiedToHeap"),
    BYTES_SPILLED("bytes.spilled"),
    BLOCKS_CHECKED("blocks.checked"),
    BLOCKS_UNCHECKED("blocks.unchecked"),
    MISMATCHES("checksumMismatches");

    private final String label;

    Event(String label) {
      this.label = label;
    }
  }

  /** Four buckets for each doubling of the time, so a quantile is at most a quarter too high. */
  private static final int LATENCY_BUCKETS = 4 * 40;

  private final AtomicLongArray events = new AtomicLongArray(Event.values().length);
  private final AtomicLongArray pathBytes = new AtomicLongArray(BlockPath.values().length);
  private final AtomicLongArray pathBlocks = new AtomicLongArray(BlockPath.values().length);
  private final AtomicLongArray kindBytes = new AtomicLongArray(Kind.values().length);
  private final AtomicLongArray kindBlocks = new AtomicLongArray(Kind.values().length);
  private final AtomicLongArray fallbacks = new AtomicLongArray(Cause.values().length);
  private final AtomicLongArray latencies = new AtomicLongArray(LATENCY_BUCKETS);

  /** Counts what reached a task. */
  public void addDelivered(BlockPath path, long blocks, long bytes) {
    pathBlocks.addAndGet(path.ordinal(), blocks);
    pathBytes.addAndGet(path.ordinal(), bytes);
    if (path == BlockPath.FALLBACK) {
      add(Event.BLOCKS_UNCHECKED, blocks);
    }
  }

  /** Counts blocks that were handed to Spark's own transfer. */
  public void addFallback(Cause cause, long blocks) {
    fallbacks.addAndGet(cause.ordinal(), blocks);
    add(Event.BLOCKS_UNCHECKED, blocks);
  }

  void addCarried(Kind kind, long blocks, long bytes) {
    kindBlocks.addAndGet(kind.ordinal(), blocks);
    kindBytes.addAndGet(kind.ordinal(), bytes);
  }

  void add(Event event, long count) {
    events.addAndGet(event.ordinal(), count);
  }

  void addLatency(long nanos) {
    long micros = Math.max(4, nanos / 1000);
    int shift = 61 - Long.numberOfLeadingZeros(micros);
    int bucket = 4 * shift + (int) (micros >>> shift) - 4;
    latencies.incrementAndGet(Math.min(bucket, LATENCY_BUCKETS - 1));
  }

  public void addCountersTo(Map<String, Long> counters) {
    for (BlockPath path : BlockPath.values()) {
      counters.put("bytes." + path, pathBytes.get(path.ordinal()));
      counters.put("blocks." + path, pathBlocks.get(path.ordinal()));
    }
    for (Kind kind : Kind.values()) {
      counters.put("bytes." + kind, kindBytes.get(kind.ordinal()));
      counters.put("blocks." + kind, kindBlocks.get(kind.ordinal()));
    }
    for (Cause cause : Cause.values()) {
      counters.put("fallbacks." + cause, fallbacks.get(cause.ordinal()));
    }
    for (Event event : Event.values()) {
      counters.put(event.label, events.get(event.ordinal()));
    }
    counters.put("readLatency.p50Micros", latencyMicros(0.5));
    counters.put("readLatency.p99Micros", latencyMicros(0.99));
  }

  private long latencyMicros(double quantile) {
    long total = 0;
    for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
      total += latencies.get(bucket);
    }
    long left = (long) Math.ceil(total * quantile);
    for (int bucket = 0; total > 0 && bucket < LATENCY_BUCKETS; bucket++) {
      left -= latencies.get(bucket);
      if (left <= 0) {
        return (5L + bucket % 4) << (bucket / 4);
      }
    }
    return 0;
  }
}
