package io.rdmashuffle.util;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Keeps a few files open between their uses. It closes them when they have been idle for a moment,
 * and keeps none while the process is short of descriptors. Thread-safe.
 *
 * <p>Every task scans all files in turn, so evicting by age would miss every time. When the cache
 * is full, a further file is closed after its use instead.
 */
public final class DescriptorCache {
  static final long SWEEP_NANOS = 500_000_000;
  private static final Log LOG = Log.of(DescriptorCache.class);

  /** Opens a file for reading. */
  @FunctionalInterface
  public interface Opener<T extends Closeable> {
    T open(Path path) throws IOException;
  }

  private final int capacity;
  private final Scheduler timer;
  private final BooleanSupplier processIsShort;

  /** The files that may stay open, each with whether it has been used since the last sweep. */
  private final Map<ReopenableFile<?>, Boolean> kept = new HashMap<>();

  private boolean sweeping;
  private boolean givingWay;

  /** {@code processIsShort} is asked on the timer's thread, and only while files are being read. */
  public DescriptorCache(int capacity, Scheduler timer, BooleanSupplier processIsShort) {
    this.capacity = capacity;
    this.timer = timer;
    this.processIsShort = processIsShort;
  }

  /** A file that is opened on demand, for as long as it has this identity. */
  public <T extends Closeable> ReopenableFile<T> file(
      Path path, FileIdentity identity, Opener<T> opener) {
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
    boolean room = !givingWay && (kept.size() < capacity || kept.containsKey(file));
    if (room) {
      kept.put(file, true);
    }
    return room;
  }

  synchronized void forget(ReopenableFile<?> file) {
    kept.remove(file);
  }

  /** Closes every file that nobody is using. Returns false if none was kept. */
  boolean giveWay() {
    return !closeUnless(used -> false).isEmpty();
  }

  private void sweep() {
    boolean isShort = processIsShort.getAsBoolean();
    synchronized (this) {
      givingWay = isShort;
    }
    closeUnless(used -> used && !isShort);
    synchronized (this) {
      kept.replaceAll((file, used) -> false);
      sweeping = !kept.isEmpty();
      if (sweeping) {
        timer.schedule(this::sweep, SWEEP_NANOS);
      }
    }
  }

  private List<ReopenableFile<?>> closeUnless(Predicate<Boolean> stays) {
    List<ReopenableFile<?>> leaving = new ArrayList<>();
    synchronized (this) {
      kept.forEach(
          (file, used) -> {
            if (!stays.test(used)) {
              leaving.add(file);
            }
          });
      leaving.forEach(kept::remove);
    }
    // Outside the lock, which a file takes while it holds its own.
    leaving.forEach(file -> LOG.guard(file::closeIfIdle));
    return leaving;
  }
}
