package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.protocol.DirectoryLayout.Column;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.protocol.Extent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The outputs that one version of a peer's directory lists for a shuffle. */
public final class DirectorySnapshot {
  /**
   * A listed map output, from its last part back.
   *
   * @param before the same without that part, or null if it is the first. Most have only one
   */
  public record Output(DirectorySnapshot snapshot, Tile tile, Part part, @Nullable Output before) {
    Column column() {
      return part.column();
    }

    /** Its parts differ only if they were READ while they changed. The most careful path counts. */
    BlockPath path() {
      BlockPath rest = before == null ? BlockPath.DIRECT : before.path();
      if (part.region() == null || rest == BlockPath.STAGED) {
        return BlockPath.STAGED;
      }
      return part.endMark() == null ? rest : BlockPath.PAGED;
    }

    /** Whether the parts that were read intact hold all of a block, or none is needed. */
    boolean covers(Extent extent) {
      long end = extent.offset() + extent.length();
      for (Output each = this; each != null; each = each.before) {
        if (each.part.region() == null) {
          return true;
        }
        end = each.holds(end - 1) ? each.part.fileOffset() : end;
      }
      return end <= extent.offset();
    }

    /** The registered part that holds a byte of a block that this output covers. */
    public Part partAt(long offset) {
      for (Output each = this; each != null; each = each.before) {
        if (each.holds(offset)) {
          return each.part;
        }
      }
      throw new IllegalArgumentException("No region holds offset " + offset);
    }

    private boolean holds(long offset) {
      long inPart = offset - part.fileOffset();
      return part.region() != null && inPart >= 0 && inPart < part.region().length();
    }
  }

  final long nonce;
  final long version;
  final int partitions;

  /** Set once it has misled a READ. Its keys would only break the next connection too. */
  boolean stale;

  private final OutputsByMap outputs = new OutputsByMap();
  private int widestColumns;

  DirectorySnapshot(long nonce, long version, int partitions) {
    this.nonce = nonce;
    this.version = version;
    this.partitions = partitions;
  }

  /**
   * Call for the newest tile first. A READ that raced a new commit may show both: the later wins.
   */
  void add(Tile tile, List<Part> parts) {
    widestColumns = Math.max(widestColumns, tile.columns());
    outputs.reserve(parts.size());
    for (Part part : parts) {
      Output known = outputs.get(part.column().mapId());
      if (known == null || known.tile.equals(tile)) {
        Output before = known != null && known.column().equals(part.column()) ? known : null;
        outputs.put(new Output(this, tile, part, before));
      }
    }
  }

  /** An element for each block, which is null unless that block is listed. */
  @Nullable Output[] outputsOf(List<BlockRef> blocks) {
    @Nullable Output[] found = new Output[blocks.size()];
    for (int i = 0; i < found.length; i++) {
      BlockRef block = blocks.get(i);
      found[i] = block.lastPartition() < partitions ? outputs.get(block.mapId()) : null;
    }
    return found;
  }

  /** A restarted owner hands out the same addresses and keys again, under another nonce. */
  public boolean isValidFor(DirectorySource owner) {
    return !stale && nonce == owner.record().nonce();
  }

  /** Call when it has misled a READ or a request. */
  public void distrust() {
    stale = true;
  }

  /** Of its widest tile. */
  int widestColumns() {
    return widestColumns;
  }

  int size() {
    return outputs.size();
  }
}
