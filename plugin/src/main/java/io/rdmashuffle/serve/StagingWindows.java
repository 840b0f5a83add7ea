package io.rdmashuffle.serve;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Counters;
import io.rdmashuffle.util.DirectBuffers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The staging windows and their leases. Thread-safe, and never blocks a caller.
 *
 * <p>A lease that ends without a release may still have a reader. Its window is registered anew
 * before it is refilled, so that reader gets an error and never another's bytes.
 */
final class StagingWindows {
  /** One window. Whoever holds it may use it, on a thread that may block. */
  final class Window {
    private @Nullable ByteBuffer memory;
    private @Nullable Region region;
    private boolean mayHaveReader;

    /** Makes the window safe to fill, and returns its bytes. */
    ByteBuffer prepare() throws IOException {
      if (mayHaveReader) {
        deregister();
      }
      if (memory == null) {
        // Left to the garbage collector, so that closing cannot free it under a thread that fills.
        memory = DirectBuffers.allocate(options.windowBytes());
      }
      if (region == null) {
        region = endpoint.register(memory, Access.REMOTE_READ);
      }
      return memory.duplicate();
    }

    RemoteRegion remote() {
      if (region == null) {
        throw new IllegalStateException("The window was not prepared");
      }
      return region.remote();
    }

    private void deregister() {
      if (region != null) {
        region.close();
      }
      region = null;
      mayHaveReader = false;
    }
  }

  private record Lease(Window window, Connection holder, Runnable cancelTimer) {}

  private final Endpoint endpoint;
  private final ServeOptions options;
  private final Executor disk;
  private final Counters counters;
  private final ArrayDeque<Window> free = new ArrayDeque<>();
  private final ArrayDeque<Consumer<Window>> waiters = new ArrayDeque<>();
  private final Map<Long, Lease> leases = new LinkedHashMap<>();
  private long lastLeaseId;

  StagingWindows(Endpoint endpoint, ServeOptions options, Executor disk, Counters counters) {
    this.counters = counters;
    this.endpoint = endpoint;
    this.options = options;
    this.disk = disk;
    for (int i = 0; i < options.windows(); i++) {
      free.add(new Window());
    }
  }

  /** Runs the user on a disk thread once it has a window, which it must lease out or put back. */
  void take(Consumer<Window> user) {
    Window window;
    synchronized (this) {
      window = free.poll();
      if (window == null) {
        waiters.add(user);
        return;
      }
    }
    disk.execute(() -> user.accept(window));
  }

  void putBack(Window window) {
    Consumer<Window> next;
    synchronized (this) {
      next = waiters.poll();
      if (next == null) {
        // Last in, first out: few windows are ever allocated, and they stay in the CPU's cache.
        free.push(window);
        return;
      }
    }
    disk.execute(() -> next.accept(window));
  }

  synchronized long lease(Window window, Connection holder) {
    long id = ++lastLeaseId;
    Runnable cancel = endpoint.scheduler().schedule(() -> expire(id), options.lease().toNanos());
    leases.put(id, new Lease(window, holder, cancel));
    counters.add(Counter.STAGING_LEASES, 1);
    return id;
  }

  /** Ends a lease for its holder. From anyone else it would let the holder READ other bytes. */
  void release(long leaseId, Connection sender) {
    end(leaseId, sender);
  }

  /** Ends a lease whose holder may still READ. */
  void expire(long leaseId) {
    end(leaseId, null);
  }

  private void end(long leaseId, @Nullable Connection releasedBy) {
    Lease lease;
    synchronized (this) {
      lease = leases.get(leaseId);
      if (lease == null || (releasedBy != null && releasedBy != lease.holder)) {
        return;
      }
      leases.remove(leaseId);
      lease.window.mayHaveReader = releasedBy == null;
      counters.add(Counter.STAGING_LEASES, -1);
      counters.add(Counter.STAGING_EXPIRED_LEASES, releasedBy == null ? 1 : 0);
    }
    lease.cancelTimer.run();
    putBack(lease.window);
  }

  void endLeasesOf(Connection holder) {
    List<Long> held;
    synchronized (this) {
      held =
          leases.entrySet().stream()
              .filter(lease -> lease.getValue().holder == holder)
              .map(Map.Entry::getKey)
              .toList();
    }
    held.forEach(this::expire);
  }
}
