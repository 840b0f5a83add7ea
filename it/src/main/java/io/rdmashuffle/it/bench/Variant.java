package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Executors;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** One side of a comparison: the settings of a Spark application, and the path that they imply. */
enum Variant {
  STOCK(""),
  /** A second stock application, so that neither gets more runs to warm up in than ours does. */
  STOCK_DEFAULTS(""),
  STOCK_LOCAL(""),
  TCP("tcp"),
  /** As {@link #TCP}, in an application that never sees a large shuffle. */
  TCP_SMALL("tcp"),
  /** As {@link #TCP}, with the jar that {@code --baseline-jar} names. */
  BASELINE("tcp"),
  TCP_STAGED("tcp"),
  TCP_CHECKED("tcp"),
  TCP_LOCAL("tcp"),
  FALLBACK("verbs"),
  VERBS("verbs"),
  VERBS_STAGED("verbs");

  private static final String PREFIX = "spark.shuffle.rdma.";

  private final String transport;

  Variant(String transport) {
    this.transport = transport;
  }

  boolean isStock() {
    return transport.isEmpty();
  }

  boolean needsRdma() {
    return this == VERBS || this == VERBS_STAGED;
  }

  boolean readsHostLocal() {
    return this == STOCK_LOCAL || this == TCP_LOCAL;
  }

  /** Stock Spark under the same conditions. */
  Variant stock() {
    return readsHostLocal() ? STOCK_LOCAL : STOCK;
  }

  Map<String, String> settings(boolean mayHaveDevice) {
    Map<String, String> settings = new TreeMap<>();
    settings.put("spark.shuffle.readHostLocalDisk", Boolean.toString(readsHostLocal()));
    if (isStock()) {
      settings.put("spark.shuffle.manager", "sort");
      return settings;
    }
    settings.put("spark.shuffle.manager", Executors.RDMA_MANAGER);
    settings.put(PREFIX + "transports", transport);
    settings.put(PREFIX + "fallback.enabled", Boolean.toString(this == FALLBACK));
    if (this == TCP_STAGED || this == VERBS_STAGED) {
      settings.put(PREFIX + "maxPinnedBytes", "0");
    }
    if (this == TCP_CHECKED) {
      settings.put(PREFIX + "verifyChecksums", "true");
    }
    if (this == FALLBACK && mayHaveDevice) {
      settings.put(PREFIX + "devices", "no_such_device");
    }
    return settings;
  }

  /** Says why a run is not a measurement of this variant, if its bytes went another way. */
  Optional<String> wrongPath(Sample sample) {
    long direct = sample.counter("bytes.direct");
    long staged = sample.counter("bytes.staged");
    long fallback = sample.counter("bytes.fallback");
    boolean expected =
        switch (this) {
          case STOCK, STOCK_DEFAULTS -> sample.counter(Sample.REMOTE_BYTES) > 0;
          case STOCK_LOCAL -> true;
          case TCP_LOCAL -> fallback == 0 && sample.counters().containsKey("bytes.local");
          case TCP, TCP_SMALL, BASELINE -> direct + staged > 0 && fallback == 0;
          case TCP_CHECKED -> sample.counter("blocks.checked") > 0 && fallback == 0;
          case VERBS -> direct > 0 && staged + fallback == 0;
          case TCP_STAGED, VERBS_STAGED -> staged > 0 && direct + fallback == 0;
          case FALLBACK -> fallback > 0 && direct + staged == 0;
        };
    return expected
        ? Optional.empty()
        : Optional.of(
            "%s moved its bytes by the wrong path: %d remote, %d direct, %d staged, %d fallback"
                .formatted(this, sample.counter(Sample.REMOTE_BYTES), direct, staged, fallback));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
