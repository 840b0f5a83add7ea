package io.rdmashuffle.block;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterSink;
import io.rdmashuffle.transport.Kind;
import org.jspecify.annotations.Nullable;

/**
 * How some blocks came.
 *
 * @param transport null unless they were READ
 * @param throughDisk whether they waited in a temporary file
 */
public record Arrival(
    BlockPath path,
    @Nullable Kind transport,
    boolean fromService,
    boolean throughDisk,
    long nanos) {
  public static Arrival by(BlockPath path) {
    return new Arrival(path, null, false, false, 0);
  }

  /** The one place that counts blocks and bytes. Call it as their task gets them. */
  public void count(CounterSink counters, long blocks, long checkedBlocks, long bytes) {
    counters.add(path.blocks, blocks);
    counters.add(path.bytes, bytes);
    counters.add(Counter.BLOCKS_CHECKED, checkedBlocks);
    counters.add(Counter.BLOCKS_UNCHECKED, blocks - checkedBlocks);
    counters.add(Counter.BYTES_PAGED, path == BlockPath.PAGED ? bytes : 0);
    counters.add(Counter.BYTES_SERVICE, fromService ? bytes : 0);
    counters.add(Counter.BYTES_SPILLED, throughDisk ? bytes : 0);
    if (transport != null) {
      counters.add(transport == Kind.VERBS ? Counter.BLOCKS_VERBS : Counter.BLOCKS_TCP, blocks);
      counters.add(transport == Kind.VERBS ? Counter.BYTES_VERBS : Counter.BYTES_TCP, bytes);
    }
  }
}
