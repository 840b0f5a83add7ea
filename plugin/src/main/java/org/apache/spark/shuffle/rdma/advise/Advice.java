package org.apache.spark.shuffle.rdma.advise;

import static org.apache.spark.shuffle.rdma.monitor.CounterView.size;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** All that is reported of one application. It keeps no more of the log than that. */
final class Advice {
  /** Those that gain come first, since a long application can save much and gain no share. */
  static final Comparator<Advice> BEST_FIRST =
      Comparator.comparing((Advice advice) -> !advice.saving.isNoticeable())
          .thenComparingDouble(advice -> -advice.saving.likelyMillis())
          .thenComparing(advice -> advice.log);

  /**
   * One stage that reads or writes a shuffle.
   *
   * @param heldBytes the most that one executor held for it
   */
  record StageRow(
      int id,
      int attempts,
      String name,
      String description,
      Totals totals,
      long heldBytes,
      Saving saving) {}

  final String log;
  final String id;
  final String attempt;
  final String name;
  final String sparkVersion;
  final Set<Mark> marks;
  final Map<String, Long> bytesByPath;
  final Totals totals = new Totals();
  final long heldBytes;
  final String heldBy;
  final Saving saving;
  final Verdict verdict;
  final int shufflingStages;

  /** The best first. */
  final List<StageRow> stages;

  final Map<String, String> settings = new LinkedHashMap<>();
  final List<String> obstacles = new ArrayList<>();
  final List<String> notes = new ArrayList<>();

  Advice(String log, Application application, int mostStages) {
    this.log = log;
    id = application.id;
    attempt = application.attempt;
    name = application.name;
    sparkVersion = application.sparkVersion;
    marks = application.marks;
    bytesByPath = application.bytesByPath;
    application.stages.values().forEach(stage -> totals.add(stage.totals));
    Holdings held = new Holdings(application);
    heldBytes = held.peakBytes();
    heldBy = held.executorId();

    Installation installation = install(application, held);
    SavingModel model =
        installation == null ? new SavingModel(1, true, false, false) : installation.model();
    saving = application.stages.values().stream().map(model::of).reduce(Saving.NONE, Saving::plus);
    List<Stage> shuffling =
        application.stages.values().stream().filter(stage -> stage.totals.shuffles()).toList();
    shufflingStages = shuffling.size();
    stages =
        shuffling.stream()
            .sorted(
                Comparator.comparingDouble((Stage stage) -> -model.of(stage).likelyMillis())
                    .thenComparingLong(stage -> -stage.totals.remoteBytes))
            .limit(mostStages)
            .map(stage -> row(stage, held, model))
            .toList();
    verdict = judge(installation);
  }

  /** The verdict in words. */
  String summary() {
    String range =
        "%s to %s%% of the task time, or %s to %s"
            .formatted(
                saving.lowPercent(),
                saving.highPercent(),
                Text.duration(saving.lowMillis()),
                Text.duration(saving.highMillis()));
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
  private @Nullable Installation install(Application application, Holdings held) {
    try {
      Installation installation = new Installation(application);
      obstacles.addAll(installation.obstacles);
      if (totals.shuffles() && !installation.isOutOfReach()) {
        settings.putAll(installation.settings);
        notes.addAll(installation.notes);
        if (!installation.conf.get("spark.master", "").matches("local(\\[.*)?")) {
          Sizing sizing = new Sizing(installation.conf, held);
          settings.putAll(sizing.settings);
          notes.addAll(sizing.notes);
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

  private void notePaths(Installation installation) {
    if (totals.reads() && totals.remoteBytes == 0) {
      notes.add("No block left its host, so RDMA would move nothing here.");
    }
    if (!bytesByPath.isEmpty()) {
      List<String> parts = new ArrayList<>();
      bytesByPath.forEach((path, bytes) -> parts.add(path + " " + size(bytes)));
      notes.add("The plugin's bytes by path: " + String.join(", ", parts) + ".");
    } else if (installation.isRunning()) {
      notes.add("The log has no summary of the plugin's, so the paths of its bytes are unknown.");
    }
  }

  private Verdict judge(@Nullable Installation installation) {
    if (totals.tasks == 0) {
      return Verdict.NO_TASKS;
    }
    if (installation != null && installation.isOutOfReach()) {
      return Verdict.STANDS_ASIDE;
    }
    if (installation != null && installation.isRunning()) {
      return Verdict.HAS_PLUGIN;
    }
    if (!saving.isNoticeable()) {
      return Verdict.NOTHING_TO_GAIN;
    }
    return obstacles.isEmpty() ? Verdict.GAINS : Verdict.GAINS_AFTER_CHANGES;
  }

  private static StageRow row(Stage stage, Holdings held, SavingModel model) {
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
