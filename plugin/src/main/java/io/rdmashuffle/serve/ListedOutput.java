package io.rdmashuffle.serve;

import io.rdmashuffle.protocol.DirectoryLayout.Column;
import io.rdmashuffle.transport.Region;
import java.util.List;

/** One commit of a map output, in the directory. The lock of {@link ListedShuffles} guards it. */
final class ListedOutput {
  /** Its records in a tile. It keeps them whether it is pinned, paged or not registered. */
  record Place(Region tile, Column column, int firstPart, int parts) {}

  final int shuffleId;
  final Place place;

  /** Less than that of every output that was listed later. */
  final long age;

  /** What it takes, or would take, of the pin budget. */
  final long price;

  /** All pinned or all paged, in file order. Empty while it is left to staging. */
  List<ChargedRegion> regions = List.of();

  ListedOutput(int shuffleId, Place place, long age, long price) {
    this.shuffleId = shuffleId;
    this.place = place;
    this.age = age;
    this.price = price;
  }

  long mapId() {
    return place.column.mapId();
  }

  boolean isPinned() {
    return !regions.isEmpty() && regions.get(0).endMark() == null;
  }

  boolean isPaged() {
    return !regions.isEmpty() && regions.get(0).endMark() != null;
  }
}
