package io.rdmashuffle.serve;

import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.protocol.DirectoryLayout.Column;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.DirectoryLayout.Slot;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.transport.Region;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * One shuffle's tiles and the regions that they list. The lock of {@link ListedShuffles} guards it.
 *
 * <p>Peers read while it changes. So what a record points to is complete before the record is
 * written, and a column is never used twice.
 */
final class ShuffleDirectory {
  private static final long FIRST_TILE_BYTES = 32 << 10;
  private static final long MAX_TILE_BYTES = 8 << 20;

  /** The size of a tile that is yet to be allocated. */
  record Shape(int columns, int parts, long bytes) {}

  private record Listed(Region tile, int firstPart, List<ChargedRegion> regions) {}

  private final DirectoryLayout layout;
  private final ByteBuffer root;
  private final LongSupplier versions;
  private final int shuffleId;
  private final int partitions;
  private final List<ChargedRegion> tiles = new ArrayList<>();
  private final List<Tile> links = new ArrayList<>();
  private final Map<Long, Listed> outputs = new HashMap<>();
  private Charge charge = Charge.NOTHING;
  private int usedColumns;
  private int usedParts;

  ShuffleDirectory(
      DirectoryLayout layout,
      ByteBuffer root,
      LongSupplier versions,
      int shuffleId,
      int partitions) {
    this.layout = layout;
    this.root = root;
    this.versions = versions;
    this.shuffleId = shuffleId;
    this.partitions = partitions;
  }

  int partitions() {
    return partitions;
  }

  boolean hasRoomFor(int parts) {
    return !links.isEmpty()
        && usedColumns < newest().columns()
        && usedParts + parts <= newest().parts();
  }

  /** Tiles double, so that there are few of them and they are on the whole half full at least. */
  Shape nextShape(int parts) {
    long columnBytes = DirectoryLayout.columnBytes(partitions);
    long wanted = links.isEmpty() ? FIRST_TILE_BYTES / columnBytes : 2L * usedColumns;
    long most = Math.min(DirectoryLayout.MAX_COLUMNS, MAX_TILE_BYTES / columnBytes);
    int columns = (int) Math.max(1, Math.min(wanted, most));
    int room = columns + Math.min(columns * (parts - 1), DirectoryLayout.MAX_PARTS_PER_OUTPUT);
    return new Shape(columns, room, layout.tileBytes(partitions, columns, room));
  }

  /** Takes over a zeroed region of that shape. */
  void addTile(ChargedRegion tile, Shape shape) {
    Region region = tile.region();
    if (!links.isEmpty()) {
      layout.putPrevious(region.buffer(), shuffleId, newest());
    }
    tiles.add(tile);
    charge = charge.plus(tile.charge());
    links.add(new Tile(region.remote(), shape.columns, shape.parts));
    usedColumns = 0;
    usedParts = 0;
  }

  /** Lists an output, and takes over its regions unless it throws. There must be room. */
  void add(long mapId, MapOutput output, List<ChargedRegion> regions) throws IOException {
    Region tile = tiles.get(tiles.size() - 1).region();
    ByteBuffer bytes = tile.buffer();
    Column column = new Column(mapId, output.generation(), usedColumns++, output.hasChecksums());
    long end = 0;
    for (int row = 0; row < partitions; row++) {
      Extent extent = output.extentOf(row);
      layout.putEntry(bytes, newest(), shuffleId, column, row, extent.offset(), extent.checksum());
      end = extent.offset() + extent.length();
    }
    layout.putEntry(bytes, newest(), shuffleId, column, partitions, end, 0);
    VarHandle.releaseFence();
    outputs.put(mapId, new Listed(tile, usedParts, regions));
    long fileOffset = 0;
    for (ChargedRegion part : regions) {
      Region region = part.region();
      charge = charge.plus(part.charge());
      layout.putPart(bytes, shuffleId, usedParts++, new Part(column, fileOffset, region.remote()));
      fileOffset += region.length();
    }
    announce();
  }

  /** Unlists an output, and hands its regions back. */
  List<ChargedRegion> retire(long mapId) {
    Listed listed = outputs.remove(mapId);
    if (listed == null) {
      return List.of();
    }
    for (int i = 0; i < listed.regions.size(); i++) {
      layout.putPart(listed.tile.buffer(), shuffleId, listed.firstPart + i, null);
      charge = charge.beyond(listed.regions.get(i).charge());
    }
    announce();
    return listed.regions;
  }

  /** Unlists the shuffle, and hands back all its regions. */
  List<ChargedRegion> retireAll() {
    layout.putSlot(root, shuffleId, null);
    VarHandle.fullFence();
    return Stream.concat(
            outputs.values().stream().flatMap(listed -> listed.regions.stream()), tiles.stream())
        .toList();
  }

  /** Of all its regions. */
  Charge charge() {
    return charge;
  }

  boolean isEmpty() {
    return outputs.isEmpty();
  }

  /** Zero if there is no tile. An endpoint never uses an address twice. */
  long newestAddress() {
    return links.isEmpty() ? 0 : newest().region().address();
  }

  private Tile newest() {
    return links.get(links.size() - 1);
  }

  private void announce() {
    VarHandle.releaseFence();
    layout.putSlot(root, shuffleId, new Slot(versions.getAsLong(), partitions, newest()));
    VarHandle.fullFence();
  }
}
