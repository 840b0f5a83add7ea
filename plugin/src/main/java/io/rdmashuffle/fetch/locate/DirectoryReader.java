package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.fetch.locate.DirectorySnapshot.Output;
import io.rdmashuffle.fetch.locate.DirectorySource.Range;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.DirectoryLayout.Slot;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.util.SerialExecutor;
import io.rdmashuffle.util.WeightedLruCache;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Locates blocks in peers' directories with one-sided READs, and caches what it read. */
public final class DirectoryReader {
  /** About what an output takes in a snapshot. */
  private static final long OUTPUT_BYTES = 256;

  private static final int MAX_TILES = 4096;

  private final SerialExecutor serial;
  private final WeightedLruCache<ShuffleKey, DirectorySnapshot> snapshots;
  private final Map<ShuffleKey, CompletableFuture<DirectorySnapshot>> refreshing = new HashMap<>();
  private final BandReader bands;

  public DirectoryReader(SerialExecutor serial, long cacheBytes) {
    this.snapshots = new WeightedLruCache<>(cacheBytes / 2);
    this.bands = new BandReader(cacheBytes / 2);
    this.serial = serial;
  }

  /** Finds the blocks that the owner's directory lists. */
  public CompletableFuture<LocateResult> locate(
      DirectorySource owner, int shuffleId, List<BlockRef> blocks) {
    assert serial.isCurrent();
    ShuffleKey key = new ShuffleKey(owner.id(), shuffleId);
    DirectorySnapshot cached = usable(snapshots.get(key), owner);
    if (cached != null) {
      @Nullable Output[] outputs = cached.outputsOf(blocks);
      if (areSettled(outputs, owner)) {
        return bands.locate(key, owner, cached, blocks, outputs);
      }
    }
    return refresh(key, owner, cached)
        .thenCompose(fresh -> bands.locate(key, owner, fresh, blocks, fresh.outputsOf(blocks)));
  }

  /** Whether a newer snapshot could not say more of these outputs. */
  private static boolean areSettled(@Nullable Output[] outputs, DirectorySource owner) {
    // An output that has lost its pins may yet be paged, and a service pins on demand.
    boolean mayImprove = owner.record().pagedAlignment() > 0 || owner.id().isService();
    for (Output output : outputs) {

      if (output == null || (mayImprove && output.path() == BlockPath.STAGED)) {
        return false;
      }
    }
    return true;
  }

  public void forget(int shuffleId) {
    assert serial.isCurrent();
    snapshots.removeIf(key -> key.shuffleId() == shuffleId);
    bands.forget(shuffleId);
  }

  private static @Nullable DirectorySnapshot usable(
      @Nullable DirectorySnapshot snapshot, DirectorySource owner) {
    return snapshot != null && snapshot.isValidFor(owner) ? snapshot : null;
  }

  /** One READ if nothing has changed, and one more for each tile otherwise. */
  private CompletableFuture<DirectorySnapshot> refresh(
      ShuffleKey key, DirectorySource owner, @Nullable DirectorySnapshot cached) {
    CompletableFuture<DirectorySnapshot> running = refreshing.get(key);
    if (running != null) {
      return running;
    }
    DirectoryLayout layout = owner.layout();
    Range range =
        new Range(
            owner.record().directory(), layout.slotOffset(key.shuffleId()), layout.slotBytes());
    CompletableFuture<DirectorySnapshot> fresh =
        owner
            .readDirectory(
                List.of(range),
                bytes -> Optional.ofNullable(layout.slotFrom(bytes, key.shuffleId())))
            .thenCompose(slot -> snapshotOf(key, owner, cached, slot.orElse(null)));
    refreshing.put(key, fresh);
    return fresh.whenComplete((snapshot, thrown) -> refreshing.remove(key));
  }

  private CompletableFuture<DirectorySnapshot> snapshotOf(
      ShuffleKey key,
      DirectorySource owner,
      @Nullable DirectorySnapshot cached,
      @Nullable Slot slot) {
    long nonce = owner.record().nonce();
    if (slot == null) {
      snapshots.remove(key);
      return CompletableFuture.completedFuture(new DirectorySnapshot(nonce, 0, 0));
    }
    if (cached != null && !cached.stale && cached.version == slot.version()) {
      return CompletableFuture.completedFuture(cached);
    }
    DirectorySnapshot snapshot = new DirectorySnapshot(nonce, slot.version(), slot.partitions());
    return readHeads(key, owner, snapshot, slot.newest(), MAX_TILES);
  }

  private CompletableFuture<DirectorySnapshot> readHeads(
      ShuffleKey key, DirectorySource owner, DirectorySnapshot snapshot, Tile tile, int tilesLeft) {
    DirectoryLayout layout = owner.layout();
    return owner
        .readDirectory(
            List.of(new Range(tile.region(), 0, layout.headBytes(tile.parts()))),
            bytes -> layout.headFrom(bytes, key.shuffleId(), snapshot.partitions, tile))
        .thenCompose(
            head -> {
              snapshot.add(tile, head.parts());
              Tile previous = head.previous();
              if (previous != null && tilesLeft > 1) {
                return readHeads(key, owner, snapshot, previous, tilesLeft - 1);
              }
              snapshots.put(key, snapshot, (snapshot.size() + 4) * OUTPUT_BYTES);
              return CompletableFuture.completedFuture(snapshot);
            });
  }
}
