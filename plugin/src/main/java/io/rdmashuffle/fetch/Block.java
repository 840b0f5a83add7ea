package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.Extent;
import org.jspecify.annotations.Nullable;

/** One partition of one map output. It belongs to a fetch until that hands it back in a result. */
public final class Block {
  private final long mapId;
  private final int mapIndex;
  private final int partition;
  private final long estimatedBytes;

  Extent extent = Extent.MISSING;

  /** The listing that located it, or null if it is to be staged. */
  Listing.@Nullable Output source;

  int directAttempts;
  int stagedAttempts;
  int freeAttempts;

  // These two belong to the task thread.
  boolean mismatched;
  boolean settled;

  /** A block as Spark's map output tracker lists it. */
  public Block(long mapId, int mapIndex, int partition, long estimatedBytes) {
    this.mapId = mapId;
    this.mapIndex = mapIndex;
    this.partition = partition;
    this.estimatedBytes = estimatedBytes;
  }

  public long mapId() {
    return mapId;
  }

  public int mapIndex() {
    return mapIndex;
  }

  public int partition() {
    return partition;
  }

  public long estimatedBytes() {
    return estimatedBytes;
  }

  /** The exact length, once it has been delivered. */
  public long length() {
    return extent.length();
  }

  /** Records where a block on this host was found. */
  public void foundAt(Extent where) {
    extent = where;
  }

  @Override
  public String toString() {
    return "partition " + partition + " of map " + mapId;
  }
}
