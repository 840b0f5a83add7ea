package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.DirectoryLayout.Head;
import io.rdmashuffle.protocol.DirectoryLayout.Slot;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Locates blocks in peers' directories with one-sided READs, and caches what it read. */
final class DirectoryReader {
  private static final long MAX_CACHED_OUTPUTS = 100_000;
  private static final long MAX_CACHED_BAND_BYTES = 16 << 20;
  private static final int MAX_TILES = 4096;

  private record ShuffleKey(Peer peer, int shuffleId) {}

  /** A band is read after its listing, so it has every column of that version. */
  private record BandKey(ShuffleKey shuffle, long nonce, long version, Tile tile, int band) {}

  private final Context context;
  private final Lru<ShuffleKey, Listing> listings = new Lru<>(MAX_CACHED_OUTPUTS);
  private final Map<ShuffleKey, CompletableFuture<Listing>> refreshing = new HashMap<>();
  private final Lru<BandKey, CompletableFuture<ByteBuffer>> bands =
      new Lru<>(MAX_CACHED_BAND_BYTES);

  DirectoryReader(Context context) {
    this.context = context;
  }

  /** Gives each block that the directory lists its source and extent, and leaves the others. */
  CompletableFuture<Void> locate(Peer peer, Session session, int shuffleId, List<Block> blocks) {
    ShuffleKey key = new ShuffleKey(peer, shuffleId);
    Listing cached = usable(listings.get(key), session);
    boolean complete = cached != null;
    for (int i = 0; cached != null && complete && i < blocks.size(); i++) {
      complete = cached.output(blocks.get(i).mapId()) != null;
    }
    CompletableFuture<Listing> listing =
        complete ? CompletableFuture.completedFuture(cached) : refresh(key, session, cached);
    return listing.thenCompose(found -> readEntries(key, session, found, blocks));
  }

  void forget(int shuffleId) {
    listings.removeIf(key -> key.shuffleId == shuffleId);
    bands.removeIf(key -> key.shuffle.shuffleId == shuffleId);
  }

  private static @Nullable Listing usable(@Nullable Listing listing, Session session) {
    return listing != null && !listing.stale && listing.nonce == session.record().nonce()
        ? listing
        : null;
  }

  /** One READ if nothing has changed, and one more for each tile otherwise. */
  private CompletableFuture<Listing> refresh(
      ShuffleKey key, Session session, @Nullable Listing cached) {
    CompletableFuture<Listing> running = refreshing.get(key);
    if (running != null) {
      return running;
    }
    DirectoryLayout layout = layoutOf(session);
    RemoteRegion root = session.record().directory();
    CompletableFuture<Listing> fresh =
        read(session, root, layout.slotOffset(key.shuffleId), layout.slotBytes())
            .thenCompose(
                bytes -> {
                  Slot slot = layout.slotFrom(bytes, key.shuffleId);
                  long nonce = session.record().nonce();
                  if (slot == null) {
                    listings.remove(key);
                    return CompletableFuture.completedFuture(new Listing(nonce, 0, 0));
                  }
                  if (cached != null && !cached.stale && cached.version == slot.version()) {
                    return CompletableFuture.completedFuture(cached);
                  }
                  Listing listing = new Listing(nonce, slot.version(), slot.partitions());
                  return readHeads(key, session, listing, slot.newest(), MAX_TILES);
                });
    refreshing.put(key, fresh);
    return fresh.whenComplete((listing, thrown) -> refreshing.remove(key));
  }

  private CompletableFuture<Listing> readHeads(
      ShuffleKey key, Session session, Listing listing, Tile tile, int tilesLeft) {
    DirectoryLayout layout = layoutOf(session);
    return read(session, tile.region(), 0, layout.headBytes(tile.parts()))
        .thenCompose(
            bytes -> {
              Head head = layout.headFrom(bytes, key.shuffleId, listing.partitions, tile);
              listing.add(tile, head.parts());
              Tile previous = head.previous();
              if (previous != null && tilesLeft > 1) {
                return readHeads(key, session, listing, previous, tilesLeft - 1);
              }
              listings.put(key, listing, listing.size() + 4L);
              return CompletableFuture.completedFuture(listing);
            });
  }

  private CompletableFuture<Void> readEntries(
      ShuffleKey shuffle, Session session, Listing listing, List<Block> blocks) {
    Map<BandKey, List<Block>> byBand = new LinkedHashMap<>();
    BandKey key = null;
    List<Block> inBand = List.of();
    for (Block block : blocks) {
      Listing.Output output = listing.output(block.mapId());
      if (output != null && block.partition() < listing.partitions) {
        int band = block.partition() / DirectoryLayout.bandPartitions(output.tile());
        if (key == null || key.band != band || !key.tile.equals(output.tile())) {
          key = new BandKey(shuffle, listing.nonce, listing.version, output.tile(), band);
          inBand = byBand.computeIfAbsent(key, unused -> new ArrayList<>());
        }
        inBand.add(block);
      }
    }
    List<CompletableFuture<Void>> reads = new ArrayList<>();
    byBand.forEach(
        (band, wanted) ->
            reads.add(
                band(session, band)
                    .whenComplete((bytes, thrown) -> listing.stale |= isStaleKey(thrown))
                    .thenAccept(bytes -> resolve(listing, band, bytes, wanted))));
    return CompletableFuture.allOf(reads.toArray(new CompletableFuture<?>[0]));
  }

  private void resolve(Listing listing, BandKey band, ByteBuffer bytes, List<Block> blocks) {
    for (Block block : blocks) {
      Listing.Output output = listing.output(block.mapId());
      Extent extent =
          output == null
              ? null
              : DirectoryLayout.extentFrom(
                  bytes, band.tile, band.shuffle.shuffleId, output.column(), block.partition());
      // Spark never asks for an empty block, so an empty entry is of an older commit.
      if (output != null && extent != null && extent.length() > 0 && output.covers(extent)) {
        block.source = output;
        block.extent = extent;
      } else {
        listing.stale = true;
        bands.remove(band);
      }
    }
  }

  private CompletableFuture<ByteBuffer> band(Session session, BandKey key) {
    CompletableFuture<ByteBuffer> cached = bands.get(key);
    if (cached != null && !cached.isCompletedExceptionally()) {
      return cached;
    }
    DirectoryLayout layout = layoutOf(session);
    int length = layout.bandBytes(key.tile, key.band);
    CompletableFuture<ByteBuffer> bytes =
        read(session, key.tile.region(), layout.bandOffset(key.tile, key.band), length);
    bands.put(key, bytes, length + 256L);
    return bytes;
  }

  private static boolean isStaleKey(@Nullable Throwable thrown) {
    return thrown != null && Fault.of(thrown) == Fault.STALE_KEY;
  }

  private CompletableFuture<ByteBuffer> read(
      Session session, RemoteRegion region, long offset, int length) {
    context.stats().add(FetchStats.Event.DIRECTORY_READS, 1);
    return context
        .pool()
        .withTransit(
            length,
            buffer ->
                session
                    .read(region, offset, length, buffer)
                    .thenApply(done -> ByteBuffer.allocate(length).put(buffer.bytes()).flip()));
  }

  private static DirectoryLayout layoutOf(Session session) {
    return new DirectoryLayout(session.record().directory().keyCount());
  }
}
