package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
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

  /**
   * An output that is to be listed.
   *
   * @param price what it takes, or would take, of the pin budget
   * @param laterParts how many regions it may get later
   */
  record Entry(
      int shuffleId,
      long mapId,
      MapOutput output,
      long price,
      List<ChargedRegion> regions,
      int laterParts) {
    int parts() {
      return Math.max(Math.max(1, laterParts), regions.size());
    }
  }

  private static final class Shuffle {
    final int id;
    final ShuffleDirectory directory;
    boolean read;
    int readingStage = NO_STAGE;
    long lastUseNanos;
    long outputBytes;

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
  private long outputBytes;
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

  /** Null if there is room to list an output of this many regions. */
  synchronized @Nullable MissingTile missingTile(int shuffleId, int partitions, int parts) {
    ShuffleDirectory directory = shuffleFor(shuffleId, partitions).directory;
    return directory.hasRoomFor(parts)
        ? null
        : new MissingTile(directory.nextShape(parts), directory.newestAddress());
  }

  /** Takes over the tile. It is unlisted at once if another thread's has come first. */
  synchronized void addTile(
      int partitions, MissingTile missing, ChargedRegion tile, WithdrawnRegions cleanup) {
    Shuffle shuffle = shuffleFor(tile.shuffleId(), partitions);
    if (closed || shuffle.directory.newestAddress() != missing.afterAddress) {
      unlist(List.of(tile), cleanup);
      return;
    }
    Shuffle holder = shuffles.get(layout.slotOffset(shuffle.id));
    if (holder != null && holder != shuffle) {
      counters.add(Counter.EVICTIONS, 1);
      drop(holder, cleanup);
    }
    shuffles.put(layout.slotOffset(shuffle.id), shuffle);
    shuffle.lastUseNanos = clock.nanoTime();
    shuffle.read = false;
    shuffle.directory.addTile(tile, missing.shape);
  }

  /**
   * Lists an output and takes over its regions, or returns false if it lacks a tile.
   *
   * @throws NoSuchFileException if nothing would ever remove the output again
   */
  synchronized boolean list(Entry entry, WithdrawnRegions cleanup) throws IOException {
    MapOutput output = entry.output;
    // A removal deletes the files and then takes this lock, so it cannot pass this output by.
    if (closed || !output.path.toFile().exists()) {
      unlistIfEmpty(entry.shuffleId, cleanup);
      throw new NoSuchFileException(output.path.toString(), null, "its shuffle has been removed");
    }
    Shuffle shuffle = shuffleFor(entry.shuffleId, output.partitions);
    if (!shuffle.directory.hasRoomFor(entry.parts())) {
      return false;
    }
    shuffle.lastUseNanos = clock.nanoTime();
    shuffle.read = false;
    retire(shuffle.directory.output(entry.mapId), cleanup);
    shuffle.directory.add(entry);
    countOutputBytes(shuffle, entry.price);
    return true;
  }

  /** An output that the directory has no room for would need its part of the pin budget too. */
  synchronized void noteOmitted(int shuffleId, long price) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      countOutputBytes(shuffle, price);
    }
  }

  private void countOutputBytes(Shuffle shuffle, long more) {
    shuffle.outputBytes += more;
    outputBytes += more;
    counters.set(Counter.OUTPUT_BYTES, outputBytes);
    counters.set(
        Counter.OUTPUT_BYTES_PEAK, Math.max(outputBytes, counters.get(Counter.OUTPUT_BYTES_PEAK)));
  }

  synchronized @Nullable ListedOutput output(int shuffleId, long mapId) {
    Shuffle shuffle = find(shuffleId);
    return shuffle == null ? null : shuffle.directory.output(mapId);
  }

  synchronized boolean isRegistered(int shuffleId, long mapId) {
    ListedOutput output = output(shuffleId, mapId);
    return output != null && !output.regions.isEmpty();
  }

  /** Lists regions for an output that has none, and takes them over, unless that has changed. */
  synchronized boolean attach(ListedOutput output, List<ChargedRegion> regions) {
    boolean wanted =
        output(output.shuffleId, output.mapId()) == output
            && output.regions.isEmpty()
            && regions.size() <= output.place.parts();
    if (wanted) {
      shuffleOf(output).directory.setRegions(output, regions);
    }
    return wanted;
  }

  /** What each shuffle takes of the budgets. */
  synchronized Map<Integer, Charge> charges() {
    return shuffles.values().stream()
        .collect(
            Collectors.toMap(
                each -> each.id,
                each -> each.directory.filesCharge().plus(each.directory.tilesCharge())));
  }

  /**
   * Frees at least this much of one budget, if that shuffle has it, and as few outputs as will do.
   */
  synchronized void giveUp(int shuffleId, Charge wanted, WithdrawnRegions cleanup) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      Eviction.toFree(wanted, List.of(shuffle.directory))
          .forEach(eviction -> carryOut(eviction, wanted.amountOf(wanted), cleanup));
    }
  }

  /** Takes the regions of pinned outputs, oldest first. Returns their bytes. */
  synchronized long unpin(long bytes, WithdrawnRegions cleanup) {
    List<ListedOutput> oldestFirst =
        shuffles.values().stream()
            .flatMap(shuffle -> shuffle.directory.registeredOutputs().stream())
            .filter(ListedOutput::isPinned)
            .sorted(Comparator.comparingLong(output -> output.age))
            .toList();
    long unpinned = 0;
    for (int i = 0; i < oldestFirst.size() && unpinned < bytes; i++) {
      takeRegionsOf(oldestFirst.get(i), true, cleanup);
      unpinned += oldestFirst.get(i).price;
    }
    return unpinned;
  }

  private void takeRegionsOf(ListedOutput output, boolean thenPage, WithdrawnRegions cleanup) {
    unlist(shuffleOf(output).directory.setRegions(output, List.of()), cleanup);
    if (thenPage) {
      cleanup.toPage().add(output);
    }
  }

  private void unlistIfEmpty(int shuffleId, WithdrawnRegions cleanup) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null && shuffle.directory.isEmpty()) {
      drop(shuffle, cleanup);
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
      Charge lacking, int forShuffleId, int writingStage, WithdrawnRegions cleanup) {
    if (!unlisted.isEmpty()) {
      return true;
    }
    long now = clock.nanoTime();
    List<ShuffleDirectory> candidates =
        shuffles.values().stream()
            .filter(each -> each.id != forShuffleId && each.readingStage != writingStage)
            .filter(each -> each.read || now - each.lastUseNanos > UNREAD_KEEP_NANOS)
            .sorted(
                Comparator.<Shuffle, Boolean>comparing(each -> !each.read)
                    .thenComparingLong(each -> each.lastUseNanos - now))
            .map(each -> each.directory)
            .toList();
    List<Eviction> evictions = Eviction.toFree(lacking, candidates);
    evictions.forEach(eviction -> carryOut(eviction, Long.MAX_VALUE, cleanup));
    return !evictions.isEmpty();
  }

  private void carryOut(Eviction eviction, long enough, WithdrawnRegions cleanup) {
    counters.add(Counter.EVICTIONS, 1);
    if (eviction.whole()) {
      drop(Objects.requireNonNull(find(eviction.shuffle().shuffleId)), cleanup);
      return;
    }
    eviction
        .outputs(enough)
        .forEach(output -> takeRegionsOf(output, eviction.allowsPaging(), cleanup));
  }

  synchronized void noteRead(int shuffleId, int stageId) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      shuffle.read = true;
      shuffle.readingStage = stageId;
      shuffle.lastUseNanos = clock.nanoTime();
    }
  }

  /** Its regions are left among the unlisted ones. */
  synchronized void retire(int shuffleId, long mapId) {
    retire(output(shuffleId, mapId), new WithdrawnRegions());
  }

  /** Does nothing unless this very commit is listed. */
  synchronized void retire(@Nullable ListedOutput output, WithdrawnRegions cleanup) {
    if (output != null && output(output.shuffleId, output.mapId()) == output) {
      Shuffle shuffle = shuffleOf(output);
      unlist(shuffle.directory.retire(output), cleanup);
      countOutputBytes(shuffle, -output.price);
    }
  }

  synchronized void remove(int shuffleId, WithdrawnRegions cleanup) {
    Shuffle shuffle = find(shuffleId);
    if (shuffle != null) {
      drop(shuffle, cleanup);
    }
  }

  /** After this nothing writes the root. */
  synchronized void close(WithdrawnRegions cleanup) {
    closed = true;
    List.copyOf(shuffles.values()).forEach(shuffle -> drop(shuffle, cleanup));
  }

  /** The listed shuffle, or a new one that is not listed before it has a tile. */
  private Shuffle shuffleFor(int shuffleId, int partitions) {
    Shuffle listed = find(shuffleId);
    return listed != null && listed.directory.partitions == partitions
        ? listed
        : new Shuffle(
            shuffleId, new ShuffleDirectory(layout, root, () -> ++version, shuffleId, partitions));
  }

  private @Nullable Shuffle find(int shuffleId) {
    Shuffle holder = shuffles.get(layout.slotOffset(shuffleId));
    return holder != null && holder.id == shuffleId ? holder : null;
  }

  private Shuffle shuffleOf(ListedOutput listed) {
    return Objects.requireNonNull(find(listed.shuffleId));
  }

  private void drop(Shuffle shuffle, WithdrawnRegions cleanup) {
    shuffles.remove(layout.slotOffset(shuffle.id));
    unlist(shuffle.directory.retireAll(), cleanup);
    countOutputBytes(shuffle, -shuffle.outputBytes);
  }

  private void unlist(List<ChargedRegion> regions, WithdrawnRegions cleanup) {
    unlisted.add(regions);
    cleanup.toRelease().addAll(regions);
  }
}
