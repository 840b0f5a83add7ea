package io.rdmashuffle.serve;

import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Counters;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The shuffles in an owner's directory. It only writes memory, and never calls a device. Regions
 * that it unlists go to {@link UnlistedRegions}, and to the caller, who releases them. Thread-safe.
 */
final class ListedShuffles {
  /** Reducers on other executors leave no trace here, so an unread shuffle ages out in the end. */
  private static final long UNREAD_KEEP_NANOS = 600_000_000_000L;

  private static final int NO_STAGE = -1;

  /** A tile that an output needs, to follow the one with this address, or zero for the first. */
  record MissingTile(ShuffleDirectory.Shape shape, long afterAddress) {}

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

  private final DirectoryLayout layout;
  private final ByteBuffer root;
  private final UnlistedRegions unlisted;
  private final Scheduler clock;
  private final Counters counters;

  /** By slot in the root. */
  private final Map<Integer, Shuffle> shuffles = new HashMap<>();

  private long version;
  private long removals;
  private boolean closed;

  ListedShuffles(
      DirectoryLayout layout,
      ByteBuffer root,
      UnlistedRegions unlisted,
      Scheduler clock,
      Counters counters) {
    this.layout = layout;
    this.root = root;
    this.unlisted = unlisted;
    this.clock = clock;
    this.counters = counters;
  }

  /** Grows whenever a shuffle is removed. */
  synchronized long removals() {
    return removals;
  }

  /** Null if there is room to list an output of this many regions. */
  synchronized @Nullable MissingTile missingTile(int shuffleId, int partitions, int parts) {
    ShuffleDirectory directory = shuffleFor(shuffleId, partitions).directory;
    return directory.hasRoomFor(parts)
        ? null
        : new MissingTile(directory.nextShape(parts), directory.newestAddress());
  }

  /** Takes over the tile. It is unlisted at once if another thread's has come first. */
  synchronized void addTile(
      int partitions, MissingTile missing, ChargedRegion tile, List<ChargedRegion> toRelease) {
    Shuffle shuffle = shuffleFor(tile.shuffleId(), partitions);
    if (closed || shuffle.directory.newestAddress() != missing.afterAddress) {
      unlist(List.of(tile), toRelease);
      return;
    }
    Shuffle holder = shuffles.get(layout.slotOffset(shuffle.id));
    if (holder != null && holder != shuffle) {
      evict(holder, toRelease);
    }
    shuffles.put(layout.slotOffset(shuffle.id), shuffle);
    shuffle.lastUseNanos = clock.nanoTime();
    shuffle.read = false;
    shuffle.directory.addTile(tile, missing.shape);
  }

  /**
   * Lists an output and takes over its regions, or returns false if it lacks a tile.
   *
   * @param removalsBefore as it was before the output was opened
   * @throws NoSuchFileException if nothing would ever remove the output again
   */
  synchronized boolean list(
      MapOutput output,
      List<ChargedRegion> regions,
      long removalsBefore,
      List<ChargedRegion> toRelease)
      throws IOException {
    ChargedRegion first = regions.get(0);
    if (closed || (removals != removalsBefore && !output.path().toFile().exists())) {
      unlistIfEmpty(first.shuffleId(), toRelease);
      throw new NoSuchFileException(output.path().toString(), null, "its shuffle has been removed");
    }
    Shuffle shuffle = shuffleFor(first.shuffleId(), output.partitions());
    if (!shuffle.directory.hasRoomFor(regions.size())) {
      return false;
    }
    shuffle.lastUseNanos = clock.nanoTime();
    shuffle.read = false;
    unlist(shuffle.directory.retire(first.mapId()), toRelease);
    shuffle.directory.add(first.mapId(), output, regions);
    return true;
  }

  private void unlistIfEmpty(int shuffleId, List<ChargedRegion> toRelease) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null && shuffle.directory.isEmpty()) {
      drop(shuffle, toRelease);
    }
  }

  /**
   * Evicts shuffles that have been read, oldest first, and none unless that frees all that is
   * lacking. It spares those that the writing stage is reading, and unread ones, such as the other
   * side of a join.
   *
   * @return whether there are unlisted regions now, whose release makes room
   */
  synchronized boolean evictFor(
      Charge lacking, int forShuffleId, int writingStage, List<ChargedRegion> toRelease) {
    if (!unlisted.isEmpty()) {
      return true;
    }
    long now = clock.nanoTime();
    List<Shuffle> candidates =
        shuffles.values().stream()
            .filter(each -> each.id != forShuffleId && each.readingStage != writingStage)
            .filter(each -> each.read || now - each.lastUseNanos > UNREAD_KEEP_NANOS)
            .sorted(
                Comparator.<Shuffle, Boolean>comparing(each -> !each.read)
                    .thenComparingLong(each -> each.lastUseNanos - now))
            .toList();
    List<Shuffle> victims = new ArrayList<>();
    Charge left = lacking;
    for (Shuffle candidate : candidates) {
      Charge after = left.beyond(candidate.directory.charge());
      if (!after.equals(left)) {
        victims.add(candidate);
        left = after;
      }
    }
    if (left.isNothing()) {
      victims.forEach(victim -> evict(victim, toRelease));
    }
    return left.isNothing();
  }

  synchronized void noteRead(int shuffleId, int stageId) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      shuffle.read = true;
      shuffle.readingStage = stageId;
      shuffle.lastUseNanos = clock.nanoTime();
    }
  }

  synchronized void retire(int shuffleId, long mapId) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      unlisted.add(shuffle.directory.retire(mapId));
    }
  }

  synchronized void remove(int shuffleId, List<ChargedRegion> toRelease) {
    removals++;
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      drop(shuffle, toRelease);
    }
  }

  /** After this nothing writes the root. */
  synchronized void close(List<ChargedRegion> toRelease) {
    closed = true;
    List.copyOf(shuffles.values()).forEach(shuffle -> drop(shuffle, toRelease));
  }

  /** The listed shuffle, or a new one that is not listed before it has a tile. */
  private Shuffle shuffleFor(int shuffleId, int partitions) {
    Shuffle listed = find(shuffleId);
    return listed != null && listed.directory.partitions() == partitions
        ? listed
        : new Shuffle(
            shuffleId, new ShuffleDirectory(layout, root, () -> ++version, shuffleId, partitions));
  }

  private @Nullable Shuffle find(int shuffleId) {
    Shuffle holder = shuffles.get(layout.slotOffset(shuffleId));
    return holder != null && holder.id == shuffleId ? holder : null;
  }

  private void evict(Shuffle shuffle, List<ChargedRegion> toRelease) {
    counters.add(Counter.EVICTIONS, 1);
    drop(shuffle, toRelease);
  }

  private void drop(Shuffle shuffle, List<ChargedRegion> toRelease) {
    shuffles.remove(layout.slotOffset(shuffle.id));
    unlist(shuffle.directory.retireAll(), toRelease);
  }

  private void unlist(List<ChargedRegion> regions, List<ChargedRegion> toRelease) {
    unlisted.add(regions);
    toRelease.addAll(regions);
  }
}
