package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.spi.Memory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The targets of all READs: one region, registered once, in two zones.
 *
 * <p>Three quarters are <em>lent</em> to tasks, which decode from them and may keep them as long as
 * they like, so nothing ever waits for that zone. The rest is for <em>transit</em>: its bytes are
 * copied out as they arrive, so a wait for it ends whatever the tasks do.
 */
final class BufferPool {
  private static final int PAGE_BYTES = 4 << 10;
  private static final int MAX_TRANSFER_BYTES = 1 << 20;

  /** Adjacent pages. Free it once, when no device and no stream uses it. */
  final class Buffer {
    private final Zone zone;
    private final int offset;
    private final int length;

    private Buffer(Zone zone, int offset, int length) {
      this.zone = zone;
      this.offset = offset;
      this.length = length;
    }

    Region region() {
      return region;
    }

    int offset() {
      return offset;
    }

    ByteBuffer bytes() {
      return memory.slice(offset, length);
    }

    void free() {
      zone.give(this);
      serveWaiters();
    }
  }

  private record Waiter(int bytes, CompletableFuture<Buffer> granted) {}

  private final class Zone {
    private final int start;
    private final int pages;
    private final BitSet used = new BitSet();

    Zone(int start, int bytes) {
      this.start = start;
      this.pages = bytes / PAGE_BYTES;
    }

    /** First fit, so that a light load keeps to a few pages that stay in the CPU's cache. */
    @Nullable Buffer take(int bytes) {
      int wanted = pagesFor(bytes);
      for (int first = used.nextClearBit(0); first + wanted <= pages; ) {
        int taken = used.nextSetBit(first);
        if (taken < 0 || taken >= first + wanted) {
          used.set(first, first + wanted);
          usedBytes += wanted * PAGE_BYTES;
          return new Buffer(this, start + first * PAGE_BYTES, bytes);
        }
        first = used.nextClearBit(taken);
      }
      return null;
    }

    void give(Buffer buffer) {
      int first = (buffer.offset - start) / PAGE_BYTES;
      used.clear(first, first + pagesFor(buffer.length));
      usedBytes -= pagesFor(buffer.length) * PAGE_BYTES;
    }
  }

  /** Left to the garbage collector: a thread may still be reading when the executor stops. */
  private final ByteBuffer memory;

  private final Region region;
  private final Serial serial;
  private final FetchStats stats;
  private final Zone transit;
  private final Zone lent;
  private final ArrayDeque<Waiter> waiters = new ArrayDeque<>();
  private int usedBytes;

  BufferPool(Endpoint endpoint, int bytes, Serial serial, FetchStats stats) throws IOException {
    this.memory = Memory.allocate(bytes).buffer();
    this.region = endpoint.register(memory, Access.LOCAL);
    this.serial = serial;
    this.stats = stats;
    int transitBytes = bytes / 4 / PAGE_BYTES * PAGE_BYTES;
    this.transit = new Zone(0, transitBytes);
    this.lent = new Zone(transitBytes, bytes - transitBytes);
  }

  /** The longest buffer. Two fit into the transit zone. */
  int transferBytes() {
    return Math.min(MAX_TRANSFER_BYTES, transit.pages / 2 * PAGE_BYTES);
  }

  @Nullable Buffer tryLend(int bytes) {
    return lent.take(bytes);
  }

  /** Runs a job with a transit buffer, which is freed when the job's future completes. */
  <T> CompletableFuture<T> withTransit(int bytes, Function<Buffer, CompletableFuture<T>> job) {
    return forTransit(bytes)
        .thenCompose(
            buffer ->
                CompletableFuture.completedFuture(buffer)
                    .thenCompose(job)
                    .whenComplete((value, thrown) -> buffer.free()));
  }

  private CompletableFuture<Buffer> forTransit(int bytes) {
    Buffer buffer = waiters.isEmpty() ? transit.take(bytes) : null;
    if (buffer != null) {
      return CompletableFuture.completedFuture(buffer);
    }
    stats.add(FetchStats.Event.POOL_WAITS, 1);
    Waiter waiter = new Waiter(bytes, new CompletableFuture<>());
    waiters.add(waiter);
    return waiter.granted;
  }

  /** Any thread may ask; the answer may be a little old. */
  int usedBytes() {
    return usedBytes;
  }

  private void serveWaiters() {
    while (!waiters.isEmpty()) {
      Buffer buffer = transit.take(waiters.element().bytes);
      if (buffer == null) {
        return;
      }
      Waiter first = waiters.remove();
      serial.execute(() -> first.granted.complete(buffer));
    }
  }

  private static int pagesFor(int bytes) {
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES;
  }
}
