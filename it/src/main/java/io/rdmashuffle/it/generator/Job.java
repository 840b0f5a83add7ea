package io.rdmashuffle.it.generator;

import java.util.List;
import java.util.Map;

/**
 * All that a seed draws.
 *
 * @param settings for the context, which neighbouring seeds share
 * @param sqlSettings for this job alone
 */
record Job(
    long seed,
    Site site,
    Map<String, String> settings,
    Map<String, String> sqlSettings,
    Operators operators,
    int tasks) {
  private static final int DEFAULT_FETCH_TO_MEMORY_MIB = 200;

  /**
   * Whether there are Spark's shuffle service and the host service, and what ends with the job's
   * first stage.
   */
  enum Services {
    NONE,
    STEADY,
    OWNER_ENDS,
    RESTART
  }

  static Job of(long seed) {
    Site site = Site.of(seed);
    Map<String, String> settings = Census.draw(site.contextOf(seed));
    Map<String, String> sqlSettings = Census.draw(seed);
    settings.keySet().removeIf(Job::isOfSql);
    if (site.directMiB() > 0 && site.directMiB() < DEFAULT_FETCH_TO_MEMORY_MIB) {
      // Spark's executors refuse to start with less direct memory than this setting.
      settings.putIfAbsent(
          "spark.network.maxRemoteBlockSizeFetchToMem", site.directMiB() * 3 / 4 + "m");
    }
    sqlSettings.keySet().removeIf(key -> !isOfSql(key));

    Dice dice = new Dice(seed, "operators");
    Data data = Data.draw(seed, site);
    int partitions = drawPartitions(dice, settings);
    boolean isSql = dice.percent(50);
    return new Job(
        seed,
        site,
        settings,
        isSql ? sqlSettings : Map.of(),
        isSql ? SqlJob.draw(dice, data, partitions) : RddJob.draw(dice, data, partitions),
        dice.oneOf(1, 4, 4, 8));
  }

  private static boolean isOfSql(String key) {
    return key.startsWith("spark.sql.");
  }

  /** A few, or about as many as make Spark or the plugin change its ways. */
  private static int drawPartitions(Dice dice, Map<String, String> settings) {
    int bypass =
        Integer.parseInt(settings.getOrDefault("spark.shuffle.sort.bypassMergeThreshold", "200"));
    int threshold = dice.percent(2) ? 20_000 : dice.oneOf(32, bypass, bypass, bypass, 256, 2000);
    return dice.percent(40)
        ? dice.oneOf(1, 2, 3, 4, 4, 8)
        : Math.max(1, threshold + dice.oneOf(-1, 0, 1));
  }

  /**
   * What happens around the job. The shuffle service here cannot authenticate, and the old protocol
   * has no host service.
   */
  Services services() {
    long context = site.contextOf(seed);
    boolean suits =
        site.isCluster()
            && settings.keySet().stream()
                .noneMatch(
                    key ->
                        key.matches(
                            "spark\\.(authenticate|shuffle\\.(useOld|service|push)|storage\\.decommission).*"));
    if (!suits || !new Dice(context, "services").percent(50)) {
      return Services.NONE;
    }
    return new Dice(seed, "services")
        .oneOf(
            List.of(
                Services.STEADY,
                Services.STEADY,
                Services.STEADY,
                Services.STEADY,
                Services.OWNER_ENDS,
                Services.RESTART));
  }

  /**
   * With a host service: a pin budget that leaves it all outputs, or some, or those of ended
   * executors.
   */
  String pinBudget() {
    return new Dice(site.contextOf(seed), "pin budget").oneOf(List.of("0", "1m", "auto"));
  }

  /** Where the plugin must leave blocks to Spark. Elsewhere the fallback is off. */
  boolean needsFallback() {
    return site.directMiB() > 0
        || settings.containsKey("spark.network.crypto.enabled")
        || settings.containsKey("spark.authenticate.enableSaslEncryption");
  }
}
