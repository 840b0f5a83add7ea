package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;

/**
 * Prices one server's registered memory, takes it from the host's budgets and counts it.
 * Thread-safe.
 */
final class RegistrationBudget {
  /**
   * A tile lists up to 256 outputs, so this share lists many times as many as can be registered.
   */
  private static final int REGIONS_FOR_EACH_TILE = 16;

  private final ServeOptions options;
  private final int devices;
  private final Counters counters;
  private final ServeHost host;

  RegistrationBudget(ServeHost host, Counters counters) {
    this.host = host;
    this.options = host.options;
    this.devices = Math.max(1, host.endpoint.pinningDevices());
    this.counters = counters;
    counters.set(Counter.PINNED_BUDGET, options.maxPinnedBytes());
  }

  Charge ofPinned(long bytes, long regions) {
    return new Charge(options.inWholePages(bytes) * devices, 0, 0, regions);
  }

  /** All devices share one mapping. */
  Charge ofPaged(long bytes, long regions) {
    return new Charge(0, options.inWholePages(bytes), 0, regions);
  }

  /** A tile need not start on a page's edge. */
  Charge ofTile(long bytes) {
    return new Charge(0, 0, options.inWholePages(bytes) + options.pageBytes(), 1);
  }

  /** What files must leave free, so that outputs which find no region can still be listed. */
  Charge keptForTiles() {
    return new Charge(0, 0, 0, options.maxRegions() / REGIONS_FOR_EACH_TILE);
  }

  /** See {@link ServeHost#reserve}. */
  Charge reserve(Charge charge, Charge spare) {
    Charge lacking = host.reserve(charge, spare);
    count(charge, lacking.isNothing() ? 1 : 0);
    return lacking;
  }

  /** Call once the memory is no longer registered. */
  void refund(Charge charge) {
    count(charge, -1);
    host.refund(charge);
  }

  private void count(Charge charge, int times) {
    counters.add(Counter.PINNED_BYTES, times * charge.pinnedBytes());
    counters.add(Counter.PAGED_BYTES, times * charge.pagedBytes());
    counters.add(Counter.DIRECTORY_BYTES, times * charge.directoryBytes());
    counters.add(Counter.REGIONS, times * charge.regions());
  }
}
