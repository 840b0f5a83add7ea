package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Domain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.util.DirectBuffers;
import io.rdmashuffle.util.PoolJob;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The staging windows and their leases. Thread-safe, and never blocks a caller.
 *
 * <p>Connections that wait for a window take turns, so one with many requests starves no other.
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
    private @Nullable Connection user;

    /** Makes the window safe to fill, and returns its bytes. */
    ByteBuffer prepare() throws IOException {
      if (mayHaveReader) {
        deregister();
      }
      if (memory == null) {
        // Left to the garbage collector, so that closing cannot free it under a thread that fills.
        memory = DirectBuffers.allocatePages(options.windowBytes(), options.pageBytes());
      }
      if (region == null) {
        region = domain.register(memory, Access.REMOTE_READ);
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

  private record Request(Connection from, Consumer<Window> use, Runnable turnAway) {}

  private record Lease(Window window, Connection holder, Runnable cancelTimer) {}

  private final Domain domain;
  private final Scheduler clock;
  private final ServeOptions options;
  private final Executor disk;
  private final Counters counters;
  private final ArrayDeque<Window> free = new ArrayDeque<>();

  /** In the order of their turns. */
  private final Map<Connection, ArrayDeque<Request>> waiting = new LinkedHashMap<>();

  /** How many requests each connection has that wait for a window or hold one. */
  private final Map<Connection, Integer> open = new HashMap<>();

  private final Map<Long, Lease> leases = new LinkedHashMap<>();

  /** Those that a smaller bound has left over, until they are deregistered. */
  private final List<Window> surplus = new ArrayList<>();

  private long lastLeaseId;
  private int windows;
  private int maxWindows;

  StagingWindows(ServeHost host, Domain domain, Counters counters) {
    this.counters = counters;
    this.domain = domain;
    this.clock = host.endpoint.scheduler();
    this.options = host.options;
    this.disk = host.disk;
    this.maxWindows = options.windows();
  }

  /**
   * Sets how many windows there may be, at least one. One that is in use goes at a later call. It
   * blocks for the devices.
   */
  void resize(int most) {
    List<Window> unwanted;
    synchronized (this) {
      maxWindows = Math.max(1, most);
      for (; windows > maxWindows && !free.isEmpty(); windows--) {
        surplus.add(free.removeLast());
      }
      unwanted = List.copyOf(surplus);
      surplus.clear();
    }
    unwanted.forEach(Window::deregister);
  }

  /**
   * Runs {@code use} on a disk thread once it has a window, which it must lease out or put back.
   *
   * @param turnAway runs instead if no thread can be started
   */
  void take(Connection from, Consumer<Window> use, Runnable turnAway) {
    Request request = new Request(from, use, turnAway);
    Window window;
    synchronized (this) {
      open.merge(from, 1, Integer::sum);
      if (free.isEmpty() && windows < maxWindows) {
        windows++;
        free.add(new Window());
      }
      window = free.poll();
      if (window == null) {
        waiting.computeIfAbsent(from, unused -> new ArrayDeque<>()).add(request);
        return;
      }
      window.user = from;
    }
    if (!start(request, window)) {
      putBack(window);
    }
  }

  void putBack(Window window) {
    Request next = handOn(window);
    while (next != null && !start(next, window)) {
      next = handOn(window);
    }
  }

  private boolean start(Request request, Window window) {
    boolean started = PoolJob.start(disk, () -> request.use.accept(window));
    if (!started) {
      request.turnAway.run();
    }
    return started;
  }

  /** Gives the window to the request whose turn it is. Null if none waits. */
  private synchronized @Nullable Request handOn(Window window) {
    open.computeIfPresent(window.user, (user, count) -> count == 1 ? null : count - 1);
    if (windows > maxWindows) {
      windows--;
      surplus.add(window);
      return null;
    }
    window.user = waiting.isEmpty() ? null : waiting.keySet().iterator().next();
    ArrayDeque<Request> queue = waiting.remove(window.user);
    if (queue == null) {
      // Last in, first out: few windows are ever allocated, and they stay in the CPU's cache.
      free.push(window);
      return null;
    }
    Request next = queue.remove();
    if (!queue.isEmpty()) {
      waiting.put(next.from, queue);
    }
    return next;
  }

  /** A reducer's share: enough that a request is waiting when one of its windows comes free. */
  synchronized int openRequests() {
    int share = 2 * maxWindows / Math.max(1, open.size());
    return Math.max(Message.MIN_OPEN_REQUESTS, Math.min(Message.MAX_OPEN_REQUESTS, share));
  }

  synchronized long lease(Window window, Connection holder) {
    long id = ++lastLeaseId;
    Runnable cancel = clock.schedule(() -> expire(id), options.lease().toNanos());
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
