package io.rdmashuffle.serve;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.spi.Memory;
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
final class Windows {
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
        memory = Memory.allocate(options.windowBytes()).buffer();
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
  private final ArrayDeque<Window> free = new ArrayDeque<>();
  private final ArrayDeque<Consumer<Window>> waiters = new ArrayDeque<>();
  private final Map<Long, Lease> leases = new LinkedHashMap<>();
  private long lastLeaseId;
  private long expiredLeases;

  Windows(Endpoint endpoint, ServeOptions options, Executor disk) {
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
    Runnable cancel =
        endpoint.scheduler().schedule(() -> end(id, false), options.lease().toNanos());
    leases.put(id, new Lease(window, holder, cancel));
    return id;
  }

  /** Ends a lease, if it still runs. */
  void end(long leaseId, boolean released) {
    Lease lease;
    synchronized (this) {
      lease = leases.remove(leaseId);
      if (lease == null) {
        return;
      }
      lease.window.mayHaveReader = !released;
      expiredLeases += released ? 0 : 1;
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
    held.forEach(id -> end(id, false));
  }

  synchronized void addCountersTo(Map<String, Long> counters) {
    counters.put("staging.leases", (long) leases.size());
    counters.put("staging.expiredLeases", expiredLeases);
  }
}
