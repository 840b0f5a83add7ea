package io.rdmashuffle.serve;

import io.rdmashuffle.util.Counter;
import io.rdmashuffle.util.Counters;

/** Prices registered memory, and keeps the total within the owner's bounds. Thread-safe. */
final class RegistrationBudget {
  private final ServeOptions options;
  private final int devices;
  private final Counters counters;
  private final Charge limit;
  private Charge used = Charge.NOTHING;

  RegistrationBudget(ServeOptions options, int pinningDevices, Counters counters) {
    this.options = options;
    this.devices = Math.max(1, pinningDevices);
    this.counters = counters;
    this.limit =
        new Charge(options.maxPinnedBytes(), options.maxDirectoryBytes(), options.maxRegions());
    counters.set(Counter.PINNED_BUDGET, options.maxPinnedBytes());
  }

  Charge ofFile(long bytes, long regions) {
    return new Charge(options.inWholePages(bytes) * devices, 0, regions);
  }

  /** A tile need not start on a page's edge. */
  Charge ofTile(long bytes) {
    return new Charge(0, options.inWholePages(bytes) + options.pageBytes(), 1);
  }

  /** Takes the charge if {@code later} would fit beside it, and otherwise says what is lacking. */
  synchronized Charge reserve(Charge charge, Charge later) {
    Charge lacking = used.plus(charge).plus(later).beyond(limit);
    if (lacking.isNothing()) {
      setUsed(used.plus(charge));
    }
    return lacking;
  }

  synchronized void refund(Charge charge) {
    setUsed(used.beyond(charge));
  }

  private void setUsed(Charge now) {
    used = now;
    counters.set(Counter.PINNED_BYTES, now.pinnedBytes());
    counters.set(Counter.DIRECTORY_BYTES, now.directoryBytes());
    counters.set(Counter.REGIONS, now.regions());
  }
}
