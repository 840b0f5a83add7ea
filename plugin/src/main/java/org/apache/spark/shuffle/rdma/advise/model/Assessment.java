package org.apache.spark.shuffle.rdma.advise.model;

import static io.rdmashuffle.util.Units.size;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.rdmashuffle.util.Units;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.advice.Advice;
import org.apache.spark.shuffle.rdma.advice.Sizing;
import org.apache.spark.shuffle.rdma.advise.logs.Mark;
import org.apache.spark.shuffle.rdma.advise.logs.Text;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.jspecify.annotations.Nullable;

/**
 * All that is reported of one application, and no more of its log. The public fields are its JSON,
 * and a promise.
 */
public final class Assessment {
  /** Those that gain come first, since a long application can save much and gain no share. */
  public static final Comparator<Assessment> BEST_FIRST =
      Comparator.comparing((Assessment each) -> !each.saving.isNoticeable())
          .thenComparingDouble(each -> -each.saving.likelyMillis())
          .thenComparing(each -> each.log);

  /**
   * One stage that reads or writes a shuffle.
   *
   * @param heldBytes the most that one executor held for it
   */
  public record StageRow(
      int id,
      int attempts,
      String name,
      String description,
      @JsonUnwrapped Totals totals,
      long heldBytes,
      @JsonProperty("estimatedSaving") Saving saving) {}

  public final String log;
  public final String id;
  public final String attempt;
  public final String name;
  public final String sparkVersion;
  public final Set<Mark> marks;
  public final Map<String, Long> bytesByPath;
  @JsonUnwrapped public final Totals totals = new Totals();
  public final long heldBytes;
  public final String heldBy;

  @JsonProperty("estimatedSaving")
  public final Saving saving;

  public final Verdict verdict;
  @JsonIgnore public final int shufflingStages;
  private final String run;

  /** The best first. */
  public final List<StageRow> stages;

  public final Map<String, String> settings = new LinkedHashMap<>();
  public final List<String> obstacles = new ArrayList<>();
  public final List<String> notes = new ArrayList<>();

  Assessment(String log, Application application, int mostStages) {
    this.log = log;
    id = application.id;
    attempt = application.attempt;
    name = application.name;
    run = application.run;
    sparkVersion = application.sparkVersion;
    marks = application.marks;
    bytesByPath = application.bytesByPath;
    application.stages.values().forEach(stage -> totals.add(stage.totals));
    HeldOutputs held = new HeldOutputs(application);
    heldBytes = held.peakBytes;
    heldBy = held.executorId;

    Installation installation = install(application, held);
    SavingModel model =
        installation == null ? new SavingModel(1, true, false, stage -> null) : installation.model;
    saving = application.stages.values().stream().map(model::of).reduce(Saving.NONE, Saving::plus);
    List<LoggedStage> shuffling =
        application.stages.values().stream().filter(stage -> stage.totals.shuffles()).toList();
    shufflingStages = shuffling.size();
    stages =
        shuffling.stream()
            .sorted(
                Comparator.comparingDouble((LoggedStage stage) -> -model.of(stage).likelyMillis())
                    .thenComparingLong(stage -> -stage.totals.remoteBytes))
            .limit(mostStages)
            .map(stage -> row(stage, held, model))
            .toList();
    verdict = judge(installation);
  }

  /** Equal for two copies of one application's log. */
  public Object identity() {
    return id.isEmpty() ? this : List.of(id, attempt, name, run);
  }

  /** Of two such copies. */
  public boolean tellsMoreThan(Assessment other) {
    return totals.tasks != other.totals.tasks
        ? totals.tasks > other.totals.tasks
        : marks.size() < other.marks.size();
  }

  /** The verdict in words. */
  @JsonProperty
  public String summary() {
    String range =
        "%s to %s%% of the task time, or %s to %s"
            .formatted(
                saving.lowPercent(),
                saving.highPercent(),
                Units.duration(saving.range().lowMillis()),
                Units.duration(saving.range().highMillis()));
    return switch (verdict) {
      case GAINS -> "Estimated saving: " + range + ".";
      case GAINS_AFTER_CHANGES -> "Estimated saving, only after the changes below: " + range + ".";
      case NOTHING_TO_GAIN ->
          totals.shuffles()
              ? "Nothing to gain: the estimated saving is %s to %s%% of the task time."
                  .formatted(saving.lowPercent(), saving.highPercent())
              : "Nothing to gain: no task read or wrote a shuffle.";
      case STANDS_ASIDE -> "Nothing to gain: the plugin would stand aside.";
      case NO_TASKS -> "No estimate: the log has no task that ended.";
      case HAS_PLUGIN ->
          "It ran with the plugin."
              + (saving.isNoticeable()
                  ? " Estimated saving without the fallback: " + range + "."
                  : "");
    };
  }

  /** Null if Spark cannot parse one of its own settings, as another version's may be. */
  private @Nullable Installation install(Application application, HeldOutputs held) {
    try {
      Installation installation = new Installation(application);
      obstacles.addAll(installation.obstacles);
      if (totals.shuffles() && !installation.isOutOfReach) {
        settings.putAll(installation.settings);
        notes.addAll(installation.notes);
        if (!new SparkSettings(installation.conf).isLocal()) {
          adviseSettings(installation.conf, application, held);
        }
        notePaths(installation);
      }
      return installation;
    } catch (IllegalArgumentException e) {
      notes.add(
          "This Spark cannot read a setting of the log, so the advice is incomplete: %s. Run the adviser on the Spark that wrote it."
              .formatted(Text.reason(e)));
      return null;
    }
  }

  private void adviseSettings(SparkConf conf, Application application, HeldOutputs held) {
    long ended =
        application.stages.values().stream().mapToLong(stage -> stage.bytesOfEndedOwners).sum();
    boolean wereServed = !bytesByPath.isEmpty() && bytesByPath.getOrDefault("fallback", 0L) == 0;
    if (ended > 0 && !wereServed && new SparkSettings(conf).releasesOwners()) {
      // Keeping executors has its price, so those settings are the user's to choose.
      String which =
          "About %s of the remote bytes".formatted(Units.share(ended, totals.remoteBytes));
      notes.add(Advice.onEndedOwners(which, false).text());
    }
    List<Advice> sizes =
        Sizing.forOutputs(conf, held.peakBytes, held.peakOutputs, held.peakEntryBytes);
    for (Advice advice : sizes) {
      settings.putAll(advice.settings());
      notes.add(advice.text());
    }
    if (sizes.isEmpty()) {
      notes.add("That shuffle fits the pin budget, so it needs no more memory.");
    }
  }

  private void notePaths(Installation installation) {
    if (totals.reads() && totals.remoteBytes == 0) {
      notes.add("No block left its host, so RDMA would move nothing here.");
    }
    if (!bytesByPath.isEmpty()) {
      List<String> parts = new ArrayList<>();
      bytesByPath.forEach((path, bytes) -> parts.add(path + " " + size(bytes)));
      notes.add("The plugin's bytes by path: " + String.join(", ", parts) + ".");
    } else if (installation.running) {
      notes.add("The log has no summary of the plugin's, so the paths of its bytes are unknown.");
    }
  }

  private Verdict judge(@Nullable Installation installation) {
    if (totals.tasks == 0) {
      return Verdict.NO_TASKS;
    }
    if (installation != null && installation.isOutOfReach) {
      return Verdict.STANDS_ASIDE;
    }
    if (installation != null && installation.running) {
      return Verdict.HAS_PLUGIN;
    }
    if (!saving.isNoticeable()) {
      return Verdict.NOTHING_TO_GAIN;
    }
    return obstacles.isEmpty() ? Verdict.GAINS : Verdict.GAINS_AFTER_CHANGES;
  }

  private static StageRow row(LoggedStage stage, HeldOutputs held, SavingModel model) {
    return new StageRow(
        stage.id,
        stage.attempts,
        stage.name,
        stage.description,
        stage.totals,
        held.peakBytesOf(stage),
        model.of(stage));
  }
}
