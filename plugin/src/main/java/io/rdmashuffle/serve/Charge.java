package io.rdmashuffle.serve;

/** What registered memory takes from each of an owner's budgets. */
public record Charge(long pinnedBytes, long pagedBytes, long directoryBytes, long regions) {
  static final Charge NOTHING = new Charge(0, 0, 0, 0);

  Charge plus(Charge other) {
    return new Charge(
        pinnedBytes + other.pinnedBytes,
        pagedBytes + other.pagedBytes,
        directoryBytes + other.directoryBytes,
        regions + other.regions);
  }

  /** What is left of this after the other, and nowhere less than zero. */
  Charge beyond(Charge other) {
    return new Charge(
        Math.max(0, pinnedBytes - other.pinnedBytes),
        Math.max(0, pagedBytes - other.pagedBytes),
        Math.max(0, directoryBytes - other.directoryBytes),
        Math.max(0, regions - other.regions));
  }

  /** Only its first part that is not zero. */
  public Charge firstPart() {
    if (pinnedBytes > 0) {
      return new Charge(pinnedBytes, 0, 0, 0);
    }
    if (pagedBytes > 0) {
      return new Charge(0, pagedBytes, 0, 0);
    }
    return directoryBytes > 0 ? new Charge(0, 0, directoryBytes, 0) : new Charge(0, 0, 0, regions);
  }

  /** How much it has of the one budget that {@code part} takes from. */
  public long amountOf(Charge part) {
    return times(part.scaledTo(1));
  }

  /** So much of each budget that it takes from. */
  public Charge scaledTo(long amount) {
    return new Charge(
        Long.signum(pinnedBytes) * amount,
        Long.signum(pagedBytes) * amount,
        Long.signum(directoryBytes) * amount,
        Long.signum(regions) * amount);
  }

  private long times(Charge other) {
    return pinnedBytes * other.pinnedBytes
        + pagedBytes * other.pagedBytes
        + directoryBytes * other.directoryBytes
        + regions * other.regions;
  }

  boolean isNothing() {
    return equals(NOTHING);
  }
}
