package io.rdmashuffle.protocol;

import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The directory: where an owner's blocks are, laid out for one-sided READs. Big-endian.
 *
 * <pre>
 * root:  a slot for each shuffle id modulo 1024
 * slot:  check | version | partitions | link to the newest tile
 * tile:  check | link to the tile before | parts | entries, a row for each partition and one more
 * link:  columns | parts | address | keys
 * part:  check | map id | file offset | generation | column | has checksums | kind | end mark |
 *        length | address | keys
 * entry: file offset (8) | Spark's checksum (4) | check (4)
 * </pre>
 *
 * <p>A tile is a region with a column for each map output. A part is one region of that output's
 * file, pinned or paged, or else says that the file is not registered. A block runs from its
 * entry's offset to the next row's. Each check also covers the shuffle id, and an entry's covers
 * its map, generation and partition. A record that fails its check reads as null, which is a miss
 * and never an empty block.
 */
public final class DirectoryLayout {
  public static final int SLOTS = 1024;
  public static final int MAX_COLUMNS = 256;
  public static final int MAX_PARTS_PER_OUTPUT = 64;

  /** No chain of READs of the directory is longer. */
  public static final int MAX_READ_BYTES = 32 << 10;

  private static final int MAX_PARTS = MAX_COLUMNS + MAX_PARTS_PER_OUTPUT;
  private static final int ENTRY_BYTES = 16;

  private static final byte UNREGISTERED = 0;
  private static final byte PINNED = 1;
  private static final byte PAGED = 2;

  /** A shuffle's place in the root. Its version changes whenever a part does. */
  public record Slot(long version, int partitions, Tile newest) {}

  /** A tile, with how many columns and parts it has room for. */
  public record Tile(RemoteRegion region, int columns, int parts) {}

  /** What a tile says before its entries. It lists only the parts that pass their check. */
  public record Head(@Nullable Tile previous, List<Part> parts) {}

  /** One commit of a map output, and its column in a tile. */
  public record Column(long mapId, int generation, int index, boolean hasChecksums) {}

  /**
   * The region that holds an output's file from this offset on.
   *
   * @param region null if the file is not registered, so that its owner must stage it
   * @param endMark null unless the region is paged
   */
  public record Part(
      Column column, long fileOffset, @Nullable RemoteRegion region, @Nullable EndMark endMark) {
    public static Part unregistered(Column column) {
      return new Part(column, 0, null, null);
    }
  }

  private final int keyCount;
  private final int slotBytes;
  private final int linkBytes;
  private final int partBytes;

  /** The layout of an owner whose regions have this many keys. */
  public DirectoryLayout(int keyCount) {
    this.keyCount = keyCount;
    int keyBytes = (4 * keyCount + 7) & -8;
    this.slotBytes = 40 + keyBytes;
    this.linkBytes = 24 + keyBytes;
    this.partBytes = 48 + keyBytes;
  }

  public int rootBytes() {
    return SLOTS * slotBytes;
  }

  public int slotBytes() {
    return slotBytes;
  }

  public int slotOffset(int shuffleId) {
    return Math.floorMod(shuffleId, SLOTS) * slotBytes;
  }

  public int headBytes(int parts) {
    return linkBytes + parts * partBytes;
  }

  public long tileBytes(int partitions, int columns, int parts) {
    return headBytes(parts) + columnBytes(partitions) * columns;
  }

  public static long columnBytes(int partitions) {
    return (partitions + 1L) * ENTRY_BYTES;
  }

  /** Writes a slot into the root, or clears it. */
  public void putSlot(ByteBuffer root, int shuffleId, @Nullable Slot slot) {
    ByteBuffer out = blank(slotBytes);
    if (slot != null) {
      putLink(out.putLong(slot.version).putInt(slot.partitions), slot.newest);
      RecordChecks.seal(out, shuffleId);
    }
    root.put(slotOffset(shuffleId), out, 0, out.capacity());
  }

  /** Reads the bytes of one slot. */
  public @Nullable Slot slotFrom(ByteBuffer bytes, int shuffleId) {
    ByteBuffer in = bytes.slice(0, slotBytes).position(8);
    if (!RecordChecks.isSealed(in, 0, slotBytes, shuffleId)) {
      return null;
    }
    long version = in.getLong();
    int partitions = in.getInt();
    Tile newest = linkFrom(in, partitions);
    return newest == null ? null : new Slot(version, partitions, newest);
  }

  public void putPrevious(ByteBuffer tile, int shuffleId, Tile previous) {
    ByteBuffer out = blank(linkBytes);
    putLink(out, previous);
    RecordChecks.seal(out, shuffleId);
    tile.put(0, out, 0, out.capacity());
  }

  /** Writes a tile's part with this index, or clears it. */
  public void putPart(ByteBuffer tile, int shuffleId, int index, @Nullable Part part) {
    ByteBuffer out = blank(partBytes);
    if (part != null) {
      Column column = part.column;
      out.putLong(column.mapId).putLong(part.fileOffset).putInt(column.generation);
      out.putShort((short) column.index).put((byte) (column.hasChecksums ? 1 : 0));
      if (part.region != null) {
        EndMark mark = part.endMark;
        out.put(mark == null ? PINNED : PAGED);
        out.putInt(mark == null ? 0 : mark.distance() << 8 | Byte.toUnsignedInt(mark.value()));
        putRegion(out.putInt((int) part.region.length()), part.region);
      }
      RecordChecks.seal(out, shuffleId);
    }
    tile.put(headBytes(index), out, 0, out.capacity());
  }

  /** Reads a tile's first {@link #headBytes}. */
  public Head headFrom(ByteBuffer bytes, int shuffleId, int partitions, Tile tile) {
    ByteBuffer link = bytes.slice(0, linkBytes).position(8);
    Tile previous =
        RecordChecks.isSealed(link, 0, linkBytes, shuffleId) ? linkFrom(link, partitions) : null;
    // Addresses only grow, so a chain that keeps to this has an end.
    if (previous != null && previous.region.address() >= tile.region.address()) {
      previous = null;
    }
    List<Part> parts = new ArrayList<>(tile.parts);
    ByteBuffer in = bytes.duplicate();
    for (int i = 0; i < tile.parts; i++) {
      int at = headBytes(i);
      boolean sealed = RecordChecks.isSealed(bytes, at, partBytes, shuffleId);
      Part part = sealed ? partFrom(in.position(at + 8), tile) : null;
      if (part != null) {
        parts.add(part);
      }
    }
    return new Head(previous, parts);
  }

  /** Writes the entry in one row of a column. The last row only ends the block before it. */
  public void putEntry(
      ByteBuffer bytes, Tile tile, int shuffleId, Column column, int row, long offset, int sum) {
    int at = headBytes(tile.parts) + (row * tile.columns + column.index) * ENTRY_BYTES;
    bytes.putLong(at, offset).putInt(at + 8, sum);
    bytes.putInt(at + 12, entryCheck(shuffleId, column, row, offset, sum));
  }

  /**
   * Where a tile's <em>band</em> begins: the entries of some adjacent partitions, for all its maps.
   */
  public long bandOffset(Tile tile, int firstPartition) {
    return headBytes(tile.parts) + (long) firstPartition * tile.columns * ENTRY_BYTES;
  }

  /** A band includes the row after its last partition, and ends with the tile at the latest. */
  public int bandBytes(Tile tile, int firstPartition, int partitions) {
    long whole = (partitions + 1L) * tile.columns * ENTRY_BYTES;
    return (int) Math.min(whole, tile.region.length() - bandOffset(tile, firstPartition));
  }

  /** Finds a partition in the bytes of its band. */
  public static @Nullable Extent extentFrom(
      ByteBuffer band, int firstPartition, Tile tile, int shuffleId, Column column, int partition) {
    int at = ((partition - firstPartition) * tile.columns + column.index) * ENTRY_BYTES;
    int next = at + tile.columns * ENTRY_BYTES;
    if (!isEntry(band, at, shuffleId, column, partition)
        || !isEntry(band, next, shuffleId, column, partition + 1)) {
      return null;
    }
    long start = band.getLong(at);
    long end = band.getLong(next);
    return start < 0 || end < start || end - start > Extent.MAX_LENGTH
        ? null
        : new Extent(
            column.generation, start, end - start, column.hasChecksums, band.getInt(at + 8));
  }

  private static boolean isEntry(ByteBuffer band, int at, int shuffleId, Column column, int row) {
    return at + ENTRY_BYTES <= band.limit()
        && band.getInt(at + 12)
            == entryCheck(shuffleId, column, row, band.getLong(at), band.getInt(at + 8));
  }

  private static int entryCheck(int shuffleId, Column column, int row, long offset, int sum) {
    long hash =
        RecordChecks.mix(RecordChecks.mix(0, pair(shuffleId, column.generation)), column.mapId);
    int check = (int) RecordChecks.mix(RecordChecks.mix(hash, pair(row, sum)), offset);
    return check == 0 ? 1 : check;
  }

  private static long pair(int high, int low) {
    return (long) high << 32 | Integer.toUnsignedLong(low);
  }

  private static ByteBuffer blank(int bytes) {
    return ByteBuffer.allocate(bytes).position(8);
  }

  private void putLink(ByteBuffer out, Tile tile) {
    putRegion(out.putInt(tile.columns).putInt(tile.parts), tile.region);
  }

  private void putRegion(ByteBuffer out, RemoteRegion region) {
    out.putLong(region.address());
    for (int i = 0; i < keyCount; i++) {
      out.putInt(region.rkey(i));
    }
  }

  private @Nullable Tile linkFrom(ByteBuffer in, int partitions) {
    int columns = in.getInt();
    int parts = in.getInt();
    if (partitions < 1 || columns < 1 || columns > MAX_COLUMNS || parts < 1 || parts > MAX_PARTS) {
      return null;
    }
    RemoteRegion region = regionFrom(in, tileBytes(partitions, columns, parts));
    return region == null ? null : new Tile(region, columns, parts);
  }

  private @Nullable Part partFrom(ByteBuffer in, Tile tile) {
    long mapId = in.getLong();
    long fileOffset = in.getLong();
    Column column = new Column(mapId, in.getInt(), in.getShort(), in.get() != 0);
    byte kind = in.get();
    if (column.index < 0 || column.index >= tile.columns || fileOffset < 0) {
      return null;
    }
    if (kind == UNREGISTERED) {
      return Part.unregistered(column);
    }
    int mark = in.getInt();
    RemoteRegion region = regionFrom(in, in.getInt());
    if (region == null || fileOffset + region.length() < 0) {
      return null;
    }
    if (kind == PINNED) {
      return new Part(column, fileOffset, region, null);
    }
    return kind == PAGED && mark >>> 8 < region.length()
        ? new Part(column, fileOffset, region, new EndMark(mark >>> 8, (byte) mark))
        : null;
  }

  private @Nullable RemoteRegion regionFrom(ByteBuffer in, long length) {
    long address = in.getLong();
    int[] rkeys = new int[keyCount];
    for (int i = 0; i < keyCount; i++) {
      rkeys[i] = in.getInt();
    }
    return address < 0 || length < 1 || length > Region.MAX_BYTES || address + length < 0
        ? null
        : new RemoteRegion(address, length, rkeys);
  }
}
