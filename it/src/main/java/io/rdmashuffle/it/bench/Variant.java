package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Engines;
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
  /** With Spark's shuffle service. */
  STOCK_SERVICE(""),
  TCP("tcp"),
  /** As {@link #TCP}, with Spark's shuffle service and the host service. */
  TCP_SERVICE("tcp"),
  /**
   * The same again, so that an application whose executors live gets no more runs to warm up in.
   */
  TCP_SERVICE_LIVE("tcp"),
  /** As {@link #TCP}, with the jar that {@code --baseline-jar} names. */
  BASELINE("tcp"),
  /** As {@link #TCP}, but a run counts only if none of its bytes was staged. */
  TCP_DIRECT("tcp"),
  TCP_STAGED("tcp"),
  /** As {@link #TCP}, with so little execution memory that a short job spills. */
  TCP_TIGHT("tcp"),
  /** As {@link #TCP_TIGHT}, in an application that never sees a large shuffle. */
  TCP_TIGHT_SMALL("tcp"),
  /** Needs Spark 4.1 and Comet's jar, which {@code it/bench comet} brings. */
  COMET(""),
  /** As {@link #COMET}, with our entry in {@code spark.plugins}. */
  COMET_TCP("tcp"),
  FALLBACK("verbs"),
  VERBS("verbs"),
  VERBS_STAGED("verbs");

  private static final String PREFIX = "spark.shuffle.rdma.";

  /** About 29 MiB of a heap of 1 GiB. */
  private static final String TIGHT_FRACTION = "0.04";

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

  boolean usesComet() {
    return this == COMET || this == COMET_TCP;
  }

  boolean usesServices() {
    return this == STOCK_SERVICE || this == TCP_SERVICE || this == TCP_SERVICE_LIVE;
  }

  private boolean isTight() {
    return this == TCP_TIGHT || this == TCP_TIGHT_SMALL;
  }

  /** Stock Spark under the same conditions. */
  Variant stock() {
    if (usesComet()) {
      return COMET;
    }
    return usesServices() ? STOCK_SERVICE : STOCK;
  }

  Map<String, String> settings(boolean mayHaveDevice) {
    Map<String, String> settings = new TreeMap<>();
    settings.put("spark.shuffle.readHostLocalDisk", "false");
    if (isTight()) {
      settings.put("spark.memory.fraction", TIGHT_FRACTION);
    }
    settings.put("spark.shuffle.manager", isStock() ? "sort" : Executors.RDMA_MANAGER);
    if (usesComet()) {
      settings.putAll(isStock() ? Engines.COMET : Engines.cometWithThePlugin());
    }
    if (isStock()) {
      return settings;
    }
    settings.put(PREFIX + "transports", transport);
    settings.put(PREFIX + "service.socket", "");
    settings.put(PREFIX + "fallback.enabled", Boolean.toString(this == FALLBACK));
    if (this == TCP_STAGED || this == VERBS_STAGED) {
      settings.put(PREFIX + "maxPinnedBytes", "0");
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
          case STOCK, STOCK_DEFAULTS, STOCK_SERVICE, COMET ->
              sample.counter(Sample.REMOTE_BYTES) > 0;
          case TCP, TCP_TIGHT, TCP_TIGHT_SMALL, BASELINE -> direct + staged > 0 && fallback == 0;
          case TCP_SERVICE ->
              direct > 0 && direct == sample.counter("bytes.service") && staged + fallback == 0;
          case TCP_DIRECT, TCP_SERVICE_LIVE, COMET_TCP, VERBS ->
              direct > 0 && staged + fallback == 0;
          case TCP_STAGED, VERBS_STAGED -> staged > 0 && direct + fallback == 0;
          case FALLBACK -> fallback > 0 && direct + staged == 0;
        };
    return expected
        ? Optional.empty()
        : Optional.of(
            "%s moved its bytes by the wrong path: %d remote, %d direct, %d staged, %d fallback"
                .formatted(this, sample.counter(Sample.REMOTE_BYTES), direct, staged, fallback));
  }

  /** What a reader should know about a run that counts, or nothing. */
  String remark(Sample sample) {
    if (isTight() && sample.counter(Sample.SPILLED_BYTES) == 0) {
      return "nothing spilled; raise --size";
    }
    long bySpark = sample.counter("outputs.sparkWriter");
    long all = bySpark + sample.counter("outputs.ownWriter");
    return bySpark == 0 ? "" : "Spark's writer wrote %d of %d outputs".formatted(bySpark, all);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
