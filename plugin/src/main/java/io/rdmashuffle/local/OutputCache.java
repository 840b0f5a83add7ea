package io.rdmashuffle.local;

import io.rdmashuffle.files.ChangedFileException;
import io.rdmashuffle.files.DescriptorCache;
import java.io.IOException;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps map outputs' indexes in memory, so that a block costs at most one open and not Spark's two.
 * Thread-safe.
 *
 * <p>Every task scans all outputs in turn, so evicting by age would miss every time. When the cache
 * is full of outputs in use, others are opened for one use, with only the index entries needed.
 */
public final class OutputCache implements AutoCloseable {
  /** Before Linux 6.2, a file's time moves at every tick of the clock while a process pins it. */
  static final int RETRIES_OF_A_CHANGING_FILE = 20;

  private static final long IN_USE_NANOS = 5_000_000_000L;
  private static final OutputIndex NO_INDEX = new OutputIndex(new long[0], new long[0]);

  private record Key(OutputFiles files, int shuffleId, long mapId) {}

  private interface Loader {
    MapOutput load(OutputFiles.Paths paths) throws IOException;
  }

  private static final class Entry {
    final MapOutput output;
    long lastUseNanos;

    Entry(MapOutput output, long lastUseNanos) {
      this.output = output;
      this.lastUseNanos = lastUseNanos;
    }
  }

  private final DescriptorCache descriptors;

  private final LongSupplier nanoTime;
  private final Map<Key, Entry> entries = new LinkedHashMap<>(64, 0.75f, true);
  private long maxHeapBytes;
  private long heapBytes;
  private long invalidations;
  private boolean closed;

  public OutputCache(DescriptorCache descriptors, long maxHeapBytes, LongSupplier nanoTime) {
    this.descriptors = descriptors;
    this.maxHeapBytes = maxHeapBytes;
    this.nanoTime = nanoTime;
  }

  /** Opens an output for partitions {@code from} until {@code to}. The caller closes it. */
  public MapOutput open(OutputFiles files, int shuffleId, long mapId, int from, int to)
      throws IOException {
    return open(
        files,
        shuffleId,
        mapId,
        paths ->
            new MapOutput(paths, descriptors, files.maxPartitions(), from, to, this::makeRoom));
  }

  /** The same, but it makes sure that a cached index is still that of the data file. */
  public MapOutput openCurrent(OutputFiles files, int shuffleId, long mapId, int from, int to)
      throws IOException {
    for (int left = RETRIES_OF_A_CHANGING_FILE; ; left--) {
      try (MapOutput cached = open(files, shuffleId, mapId, from, to)) {
        cached.keepOpen().run();
        return cached.share();
      } catch (ChangedFileException e) {
        if (left == 0) {
          throw e;
        }
      }
    }
  }

  /** Opens an output that has just been committed with this index. The caller closes it. */
  public MapOutput open(OutputFiles files, int shuffleId, long mapId, OutputIndex index)
      throws IOException {
    return open(files, shuffleId, mapId, paths -> new MapOutput(paths, descriptors, index));
  }

  /** Opens an output for its bytes alone, and reads no index for it. The caller closes it. */
  public MapOutput openData(OutputFiles files, int shuffleId, long mapId) throws IOException {
    MapOutput cached = cached(new Key(files, shuffleId, mapId));
    return cached != null
        ? cached
        : new MapOutput(files.of(shuffleId, mapId), descriptors, NO_INDEX);
  }

  private synchronized @Nullable MapOutput cached(Key key) {
    Entry entry = entries.get(key);
    if (entry == null) {
      return null;
    }
    if (entry.output.isOutdated()) {
      drop(entries.remove(key));
      return null;
    }
    entry.lastUseNanos = nanoTime.getAsLong();
    return entry.output.share();
  }

  private MapOutput open(OutputFiles files, int shuffleId, long mapId, Loader loader)
      throws IOException {
    Key key = new Key(files, shuffleId, mapId);
    long invalidationsBefore;
    synchronized (this) {
      MapOutput cached = cached(key);
      if (cached != null) {
        return cached;
      }
      invalidationsBefore = invalidations;
    }
    MapOutput output = loader.load(files.of(shuffleId, mapId));
    synchronized (this) {
      long bytes = output.heapBytes();
      // Files that were replaced or removed while they were being opened must not be kept.
      if (invalidations == invalidationsBefore
          && output.hasWholeIndex()
          && !entries.containsKey(key)
          && makeRoom(bytes)) {
        entries.put(key, new Entry(output.share(), nanoTime.getAsLong()));
        heapBytes += bytes;
      }
    }
    return output;
  }

  private synchronized boolean makeRoom(long bytes) {
    Iterator<Entry> oldestFirst = entries.values().iterator();
    while (heapBytes + bytes > maxHeapBytes) {
      Entry oldest = oldestFirst.hasNext() ? oldestFirst.next() : null;
      if (oldest == null || nanoTime.getAsLong() - oldest.lastUseNanos < IN_USE_NANOS) {
        return false;
      }
      oldestFirst.remove();
      drop(oldest);
    }
    return !closed;
  }

  /** Gives it another bound, and drops what it then has too much. */
  public synchronized void resize(long newHeapBytes) {
    maxHeapBytes = newHeapBytes;
    while (heapBytes > maxHeapBytes) {
      drop(entries.remove(entries.keySet().iterator().next()));
    }
  }

  /** Call after a map output's files were, or may have been, replaced. */
  public synchronized void forget(OutputFiles files, int shuffleId, long mapId) {
    invalidations++;
    drop(entries.remove(new Key(files, shuffleId, mapId)));
  }

  /** Call after a shuffle's files were deleted. */
  public void forget(int shuffleId) {
    forgetAll(key -> key.shuffleId == shuffleId);
  }

  public DescriptorCache descriptors() {
    return descriptors;
  }

  /** How many indexes it holds. */
  public synchronized int size() {
    return entries.size();
  }

  @Override
  public synchronized void close() {
    closed = true;
    forgetAll(key -> true);
  }

  private synchronized void forgetAll(Predicate<Key> unwanted) {
    invalidations++;
    for (Key key : entries.keySet().stream().filter(unwanted).toList()) {
      drop(entries.remove(key));
    }
  }

  private void drop(@Nullable Entry entry) {
    if (entry != null) {
      heapBytes -= entry.output.heapBytes();
      entry.output.close();
    }
  }
}
