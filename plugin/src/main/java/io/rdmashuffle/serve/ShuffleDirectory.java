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
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  private final DirectoryLayout layout;
  private final ByteBuffer root;
  private final LongSupplier versions;
  final int shuffleId;
  final int partitions;
  private final List<ChargedRegion> tiles = new ArrayList<>();
  private final List<Tile> links = new ArrayList<>();
  private final Map<Long, ListedOutput> outputs = new LinkedHashMap<>();

  /** Those that have regions, in the order in which they got them. */
  private final Set<ListedOutput> registered = new LinkedHashSet<>();

  private Charge filesCharge = Charge.NOTHING;
  private Charge tilesCharge = Charge.NOTHING;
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
    tilesCharge = tilesCharge.plus(tile.charge());
    links.add(new Tile(region.remote(), shape.columns, shape.parts));
    usedColumns = 0;
    usedParts = 0;
  }

  /** Lists an output, and takes over its regions unless it throws. There must be room. */
  void add(ListedShuffles.Entry entry) throws IOException {
    MapOutput output = entry.output();
    Region tile = tiles.get(tiles.size() - 1).region();
    ByteBuffer bytes = tile.buffer();
    Column column =
        new Column(entry.mapId(), output.generation, usedColumns++, output.hasChecksums());
    long end = 0;
    for (int row = 0; row < partitions; row++) {
      Extent extent = output.extentOf(row);
      layout.putEntry(bytes, newest(), shuffleId, column, row, extent.offset(), extent.checksum());
      end = extent.offset() + extent.length();
    }
    layout.putEntry(bytes, newest(), shuffleId, column, partitions, end, 0);
    VarHandle.releaseFence();
    ListedOutput.Place place = new ListedOutput.Place(tile, column, usedParts, entry.parts());
    usedParts += place.parts();
    ListedOutput listed = new ListedOutput(shuffleId, place, versions.getAsLong(), entry.price());
    outputs.put(entry.mapId(), listed);
    setRegions(listed, entry.regions());
  }

  @Nullable ListedOutput output(long mapId) {
    return outputs.get(mapId);
  }

  Collection<ListedOutput> registeredOutputs() {
    return registered;
  }

  /** Lists these regions for an output, or with none leaves it to staging. Returns the old ones. */
  List<ChargedRegion> setRegions(ListedOutput output, List<ChargedRegion> regions) {
    Column column = output.place.column();
    List<Part> parts = new ArrayList<>();
    long fileOffset = 0;
    for (ChargedRegion each : regions) {
      parts.add(new Part(column, fileOffset, each.region().remote(), each.endMark()));
      fileOffset += each.region().length();
    }
    return replace(output, regions, parts.isEmpty() ? List.of(Part.unregistered(column)) : parts);
  }

  /** Unlists one of its outputs, and hands that output's regions back. */
  List<ChargedRegion> retire(ListedOutput output) {
    outputs.remove(output.mapId());
    return replace(output, List.of(), List.of());
  }

  private List<ChargedRegion> replace(
      ListedOutput output, List<ChargedRegion> regions, List<Part> parts) {
    ListedOutput.Place place = output.place;
    for (int i = 0; i < place.parts(); i++) {
      Part part = i < parts.size() ? parts.get(i) : null;
      layout.putPart(place.tile().buffer(), shuffleId, place.firstPart() + i, part);
    }
    announce();
    List<ChargedRegion> old = output.regions;
    output.regions = regions;
    if (regions.isEmpty()) {
      registered.remove(output);
    } else {
      registered.add(output);
    }
    old.forEach(each -> filesCharge = filesCharge.beyond(each.charge()));
    regions.forEach(each -> filesCharge = filesCharge.plus(each.charge()));
    return old;
  }

  /** Unlists the shuffle, and hands back all its regions. */
  List<ChargedRegion> retireAll() {
    layout.putSlot(root, shuffleId, null);
    VarHandle.fullFence();
    return Stream.concat(
            registered.stream().flatMap(listed -> listed.regions.stream()), tiles.stream())
        .toList();
  }

  Charge filesCharge() {
    return filesCharge;
  }

  Charge tilesCharge() {
    return tilesCharge;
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
