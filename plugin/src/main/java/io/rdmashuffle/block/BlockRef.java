package io.rdmashuffle.block;

/** A request for one partition of one map output, as Spark's map output tracker lists it. */
public record BlockRef(long mapId, int mapIndex, int partition, long estimatedBytes) {
  @Override
  public String toString() {
    return "partition " + partition + " of map " + mapId;
  }
}
