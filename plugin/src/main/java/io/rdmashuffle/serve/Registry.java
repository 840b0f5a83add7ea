package io.rdmashuffle.serve;

import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Registers map outputs within the budgets, lists them, and evicts old shuffles. Thread-safe. */
final class Registry {
  /** Reducers on other executors leave no trace here, so an unread shuffle ages out in the end. */
  private static final long UNREAD_KEEP_NANOS = 600_000_000_000L;

  private static final int NO_STAGE = -1;

  private static final class Shuffle {
    final int id;
    final ShuffleDirectory directory;
    boolean read;
    int readingStage = NO_STAGE;
    long lastUseNanos;

    Shuffle(int id, ShuffleDirectory directory) {
      this.id = id;
      this.directory = directory;
    }
  }

  private final Endpoint endpoint;
  private final ServeOptions options;
  private final DirectoryLayout layout;
  private final Region root;

  /** By slot in the root. */
  private final Map<Integer, Shuffle> shuffles = new HashMap<>();

  private long version;
  private long removals;
  private long pinnedBytes;
  private long directoryBytes;
  private int regions;
  private long evictions;
  private boolean closed;

  Registry(Endpoint endpoint, ServeOptions options) throws IOException {
    this.endpoint = endpoint;
    this.options = options;
    this.layout = new DirectoryLayout(endpoint.keyCount());
    this.root = endpoint.allocate(layout.rootBytes(), Access.REMOTE_READ);
  }

  RemoteRegion root() {
    return root.remote();
  }

  /** Returns false if the output does not fit. The lock is not held while a device pins it. */
  boolean register(int shuffleId, long mapId, MapOutput output, int stageId) throws IOException {
    long parts = (output.length() + options.regionBytes() - 1) / options.regionBytes();
    long charge = chargeFor(output.length());
    long removalsBefore;
    synchronized (this) {
      // One region more, for a tile.
      BooleanSupplier fits =
          () ->
              pinnedBytes + charge <= options.maxPinnedBytes()
                  && regions + parts < options.maxRegions();
      if (closed
          || parts > DirectoryLayout.MAX_PARTS_PER_OUTPUT
          || charge > options.maxPinnedBytes()
          || !evictUntil(fits, shuffleId, stageId)) {
        return false;
      }
      pinnedBytes += charge;
      regions += (int) parts;
      removalsBefore = removals;
    }
    List<Region> pinned = new ArrayList<>();
    boolean listed = false;
    try {
      for (long at = 0; at < output.length(); at += options.regionBytes()) {
        int length = (int) Math.min(options.regionBytes(), output.length() - at);
        pinned.add(endpoint.registerFile(output.path(), at, length));
      }
      listed = list(shuffleId, mapId, output, pinned, stageId, removalsBefore);
      return listed;
    } finally {
      if (!listed) {
        pinned.forEach(Region::close);
        refund(charge, (int) parts);
      }
    }
  }

  private synchronized boolean list(
      int shuffleId,
      long mapId,
      MapOutput output,
      List<Region> pinned,
      int stageId,
      long removalsBefore)
      throws IOException {
    // A shuffle that was removed meanwhile would never be removed again.
    if (closed || (removals != removalsBefore && !output.path().toFile().exists())) {
      return false;
    }
    Shuffle shuffle = shuffleFor(shuffleId, output.partitions());
    shuffle.lastUseNanos = endpoint.scheduler().nanoTime();
    shuffle.read = false;
    ShuffleDirectory directory = shuffle.directory;
    unpin(directory.retire(mapId));
    if (!directory.hasRoomFor(pinned.size())) {
      ShuffleDirectory.Shape shape = directory.nextShape(pinned.size());
      long charge = tileCharge(shape.bytes());
      BooleanSupplier fits =
          () ->
              directoryBytes + charge <= options.maxDirectoryBytes()
                  && regions < options.maxRegions();
      if (charge > Math.min(options.maxDirectoryBytes(), Region.MAX_BYTES)
          || !evictUntil(fits, shuffleId, stageId)) {
        return false;
      }
      directory.addTile(endpoint.allocate((int) shape.bytes(), Access.REMOTE_READ), shape);
      directoryBytes += charge;
      regions++;
    }
    directory.add(mapId, output, pinned);
    return true;
  }

  private Shuffle shuffleFor(int shuffleId, int partitions) {
    Shuffle holder = shuffles.get(layout.slotOffset(shuffleId));
    if (holder != null && holder.id == shuffleId && holder.directory.partitions() == partitions) {
      return holder;
    }
    if (holder != null) {
      evictions++;
      drop(holder);
    }
    Shuffle fresh =
        new Shuffle(
            shuffleId,
            new ShuffleDirectory(layout, root.buffer(), () -> ++version, shuffleId, partitions));
    shuffles.put(layout.slotOffset(shuffleId), fresh);
    return fresh;
  }

  /**
   * Evicts shuffles that have been read, oldest first. It spares those that the writing stage is
   * reading, and unread ones, such as the other side of a join.
   */
  private boolean evictUntil(BooleanSupplier fits, int forShuffleId, int writingStage) {
    long now = endpoint.scheduler().nanoTime();
    while (!fits.getAsBoolean()) {
      Shuffle victim =
          shuffles.values().stream()
              .filter(each -> each.id != forShuffleId && each.readingStage != writingStage)
              .filter(each -> each.read || now - each.lastUseNanos > UNREAD_KEEP_NANOS)
              .max(
                  Comparator.<Shuffle, Boolean>comparing(each -> each.read)
                      .thenComparingLong(each -> now - each.lastUseNanos))
              .orElse(null);
      if (victim == null) {
        return false;
      }
      evictions++;
      drop(victim);
    }
    return true;
  }

  synchronized void noteRead(int shuffleId, int stageId) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      shuffle.read = true;
      shuffle.readingStage = stageId;
      shuffle.lastUseNanos = endpoint.scheduler().nanoTime();
    }
  }

  synchronized void retire(int shuffleId, long mapId) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      unpin(shuffle.directory.retire(mapId));
    }
  }

  synchronized void remove(int shuffleId) {
    removals++;
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      drop(shuffle);
    }
  }

  synchronized void addCountersTo(Map<String, Long> counters) {
    counters.put("pinned.bytes", pinnedBytes);
    counters.put("pinned.budget", options.maxPinnedBytes());
    counters.put("directory.bytes", directoryBytes);
    counters.put("regions", (long) regions);
    counters.put("evictions", evictions);
  }

  synchronized void close() {
    closed = true;
    List.copyOf(shuffles.values()).forEach(this::drop);
    root.close();
  }

  private @Nullable Shuffle find(int shuffleId) {
    Shuffle holder = shuffles.get(layout.slotOffset(shuffleId));
    return holder != null && holder.id == shuffleId ? holder : null;
  }

  private void drop(Shuffle shuffle) {
    shuffles.remove(layout.slotOffset(shuffle.id));
    unpin(shuffle.directory.retireAll());
    for (Region tile : shuffle.directory.tiles()) {
      tile.close();
      directoryBytes -= tileCharge(tile.length());
      regions--;
    }
  }

  private void unpin(List<Region> unlisted) {
    for (Region region : unlisted) {
      region.close();
      refund(chargeFor(region.length()), 1);
    }
  }

  private synchronized void refund(long bytes, int count) {
    pinnedBytes -= bytes;
    regions -= count;
  }

  private long chargeFor(long fileBytes) {
    return options.inWholePages(fileBytes) * Math.max(1, endpoint.pinningDevices());
  }

  /** A tile need not start on a page's edge. */
  private long tileCharge(long bytes) {
    return options.inWholePages(bytes) + options.pageBytes();
  }
}
