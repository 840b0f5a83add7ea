package org.apache.spark.shuffle.rdma.advise.model;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.advise.logs.Text;
import org.apache.spark.shuffle.rdma.runtime.TransportConditions;
import org.apache.spark.shuffle.rdma.settings.EntryChoice;
import org.apache.spark.shuffle.rdma.settings.ManagerKind;
import org.apache.spark.shuffle.rdma.settings.Setting;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.shuffle.rdma.write.WritePlan;
import org.apache.spark.shuffle.rdma.write.WritePlan.Records;
import org.apache.spark.shuffle.rdma.write.WritePlan.SparkWriter;
import org.jspecify.annotations.Nullable;

/** How the plugin would come into an application: its entry, and what stands in its way. */
final class Installation {
  private static final String PLUGINS_KEY = "spark.plugins";
  private static final Pattern VERSION = Pattern.compile("(\\d{1,4})(?:\\.(\\d{1,2}))?");

  /** The managers of services that keep shuffles on servers of their own. */
  private static final Pattern REMOTE_SERVICE =
      Pattern.compile("(?i)celeborn|uniffle|RssShuffleManager|S3ShuffleManager");

  /** What to add or change, in the order to print. */
  final Map<String, String> settings = new LinkedHashMap<>();

  /** Why the plugin would stand aside, or not start. Each names its remedy. */
  final List<String> obstacles = new ArrayList<>();

  final List<String> notes = new ArrayList<>();

  /** The log's settings, without those that are hidden or that the plugin would refuse. */
  final SparkConf conf;

  /** What would change, once the obstacles have been mended as they say. */
  final SavingModel model;

  /** Whether the application ran with the plugin. */
  final boolean running;

  /** Whether the plugin could never serve its shuffles. */
  boolean isOutOfReach;

  private final Application application;
  private final boolean takesManager;

  Installation(Application application) {
    this.application = application;
    conf = SparkSettings.confOfLog(application.settings);
    if (application.sparkVersion.startsWith("3.")) {
      conf.remove(SparkSettings.LEAST_OVERHEAD);
    }
    for (Setting<?> setting : Settings.all()) {
      try {
        setting.in(conf);
      } catch (IllegalArgumentException e) {
        obstacles.add(Text.shortened(String.valueOf(e.getMessage()), 500));
        conf.remove(setting.key());
      }
    }
    ManagerKind manager = ManagerKind.in(conf);
    takesManager =
        manager == ManagerKind.OURS
            || (manager == ManagerKind.SPARKS && !EntryChoice.hasNativeEngine(conf));
    boolean named =
        manager == ManagerKind.OURS || EntryChoice.plugins(conf).contains(EntryChoice.PLUGIN);
    running = named && Settings.ENABLED.in(conf);
    if (application.settings.isEmpty()) {
      notes.add("The log lacks the application's settings, so Spark's defaults were assumed.");
    }
    findObstacles();
    if (!named) {
      addEntry();
    }
    if (!Settings.ENABLED.in(conf)) {
      obstacles.add(Settings.ENABLED.key() + " is false. Set it to true.");
      settings.put(Settings.ENABLED.key(), "true");
    }
    model = newModel();
  }

  private SavingModel newModel() {
    if (isOutOfReach) {
      return SavingModel.NOTHING;
    }
    boolean hasService = new SparkSettings(conf).usesShuffleService();
    if (running) {
      long fallback = application.bytesByPath.getOrDefault("fallback", 0L);
      long ours =
          application.bytesByPath.getOrDefault("direct", 0L)
              + application.bytesByPath.getOrDefault("staged", 0L);
      return new SavingModel(
          fallback / (double) Math.max(1, fallback + ours), false, hasService, stage -> null);
    }
    SparkConf mended = conf.clone();
    if (TransportConditions.whyBytesWouldBeExposed(new SparkSettings(conf), new ShuffleFormat(conf))
        != null) {
      mended.set("spark.io.encryption.enabled", "true");
    }
    SparkSettings spark = new SparkSettings(mended);
    ShuffleFormat format = new ShuffleFormat(mended);
    Map<LoggedStage, WritePlan> plans = new HashMap<>();
    if (takesManager) {
      long taskHeap = spark.plannedTaskHeapBytes();
      application
          .stages
          .values()
          .forEach(
              stage ->
                  plans.put(stage, WritePlan.of(spark, format, taskHeap, shuffleOf(stage, spark))));
    }
    return new SavingModel(1, takesManager, hasService, plans::get);
  }

  /** What the writer's plan asks of a shuffle, as far as a log tells. Pushing is an obstacle. */
  private WritePlan.Shuffle shuffleOf(LoggedStage stage, SparkSettings spark) {
    int partitions = application.partitionsOf(stage);
    SparkWriter unlessCombined =
        partitions <= spark.bypassPartitions() ? SparkWriter.BYPASS : SparkWriter.SERIALIZED;
    boolean kryo = conf.get("spark.serializer", "").strip().endsWith(".KryoSerializer");
    return new WritePlan.Shuffle(
        stage.writes == ShuffleKind.COMBINED ? SparkWriter.COMBINING : unlessCombined,
        stage.writes == ShuffleKind.SQL ? Records.SQL_ROWS : kryo ? Records.KRYO : Records.OTHER,
        partitions,
        false);
  }

  private void findObstacles() {
    SparkSettings spark = new SparkSettings(conf);
    ShuffleFormat format = new ShuffleFormat(conf);
    String manager = Text.shortened(conf.get(ManagerKind.KEY, ""), 200);
    boolean remote = REMOTE_SERVICE.matcher(manager).find();
    isOutOfReach =
        remote
            || !spark.usesLocalDiskIo()
            || TransportConditions.whyEncryptionIsUnknown(conf) != null;
    if (remote) {
      obstacles.add(
          "%s is %s, which keeps shuffles away from the executors. The plugin serves only their own files."
              .formatted(ManagerKind.KEY, manager));
    } else if (!takesManager && !running && !EntryChoice.hasNativeEngine(conf)) {
      notes.add(
          "The plugin stands aside unless %s keeps its shuffle files as Spark does."
              .formatted(manager));
    }
    addObstacle(TransportConditions.whyFilesAreUnsupported(spark, format));
    addObstacle(TransportConditions.whyBytesWouldBeExposed(spark, format));
    if (!takesManager) {
      addObstacle(EntryChoice.whyPluginStandsAside(conf));
    }
    if (application.stages.values().stream().anyMatch(stage -> stage.pushes)) {
      obstacles.add(
          "spark.shuffle.push.enabled is on, and Spark's own transfer moves merged shuffles. Unset it.");
    }
    int java = version(application.javaVersion);
    if (java > 0 && java < 1700) {
      obstacles.add(
          "It ran on Java %s. The plugin needs 17 or later.".formatted(application.javaVersion));
    }
    int sparkVersion = version(application.sparkVersion);
    if (sparkVersion > 0 && sparkVersion < 305) {
      obstacles.add(
          "It ran on Spark %s. The plugin needs 3.5 or later.".formatted(application.sparkVersion));
    }
  }

  private void addObstacle(@Nullable String obstacle) {
    if (obstacle != null) {
      obstacles.add(obstacle);
    }
  }

  private void addEntry() {
    if (takesManager) {
      settings.put(ManagerKind.KEY, ManagerKind.OUR_CLASS);
      return;
    }
    List<String> plugins = new ArrayList<>(EntryChoice.plugins(conf));
    plugins.add(EntryChoice.PLUGIN);
    settings.put(PLUGINS_KEY, String.join(",", plugins));
    notes.add("Keep the shuffle manager. Beside it the plugin changes only the transfer.");
    if (application.settings.containsKey(PLUGINS_KEY) && !conf.contains(PLUGINS_KEY)) {
      notes.add("The log hides the value of spark.plugins. Put it in front of the new one.");
    }
  }

  /** 305 for 3.5.10, or zero if the text is no version. */
  private static int version(String text) {
    Matcher parts = VERSION.matcher(text);
    if (!parts.lookingAt()) {
      return 0;
    }
    int minor = parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2));
    return 100 * Integer.parseInt(parts.group(1)) + minor;
  }
}
