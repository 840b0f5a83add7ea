package io.rdmashuffle.files;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.Closeable;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps a few files open between their uses. It closes them when they have been idle for a moment.
 * Thread-safe.
 *
 * <p>Every task scans all files in turn, so evicting by age would miss every time. When the cache
 * is full, a further file is closed after its use instead.
 */
public final class DescriptorCache {
  static final long SWEEP_NANOS = 500_000_000;
  private static final Log LOG = Log.of(DescriptorCache.class);

  public final FileAccess access;
  private final Scheduler timer;

  /** The files that may stay open, each with whether it has been used since the last sweep. */
  private final Map<ReopenableFile<?>, Boolean> kept = new HashMap<>();

  private int capacity;
  private boolean sweeping;

  public DescriptorCache(int capacity, Scheduler timer) {
    this(capacity, timer, FileAccess.ANY);
  }

  public DescriptorCache(int capacity, Scheduler timer, FileAccess access) {
    this.capacity = capacity;
    this.timer = timer;
    this.access = access;
  }

  /** Files beyond a smaller capacity are closed at the next sweep. */
  public synchronized void resize(int newCapacity) {
    capacity = newCapacity;
  }

  /** A file that is opened on demand, for as long as it has this identity. */
  public <T extends Closeable> ReopenableFile<T> file(
      Path path, FileIdentity identity, FileAccess.Opener<T> opener) {
    return new ReopenableFile<>(this, path, identity, opener);
  }

  /** How many files are kept open. */
  public synchronized int size() {
    return kept.size();
  }

  /** Whether a file whose use has ended may stay open. */
  synchronized boolean keep(ReopenableFile<?> file) {
    if (!sweeping && capacity > 0) {
      sweeping = true;
      timer.schedule(this::sweep, SWEEP_NANOS);
    }
    boolean room = kept.size() < capacity || kept.containsKey(file);
    if (room) {
      kept.put(file, true);
    }
    return room;
  }

  synchronized void forget(ReopenableFile<?> file) {
    kept.remove(file);
  }

  private void sweep() {
    List<ReopenableFile<?>> idle;
    synchronized (this) {
      idle =
          kept.keySet().stream()
              .filter(file -> kept.size() > capacity || Boolean.FALSE.equals(kept.get(file)))
              .toList();
      idle.forEach(kept::remove);
      kept.replaceAll((file, used) -> false);
      sweeping = !kept.isEmpty();
      if (sweeping) {
        timer.schedule(this::sweep, SWEEP_NANOS);
      }
    }
    // Outside the lock, which a file takes while it holds its own.
    idle.forEach(file -> LOG.guard(file::closeIfIdle));
  }
}
