package io.rdmashuffle.serve;

import io.rdmashuffle.transport.Region;

/** A region of a map output or of the directory, and what it takes from the budgets. */
record ChargedRegion(int shuffleId, long mapId, Region region, Charge charge) {
  /** Stands in for the map id of a tile. */
  static final long NO_MAP = -1;
}
