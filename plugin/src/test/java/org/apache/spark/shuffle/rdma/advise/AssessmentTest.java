package org.apache.spark.shuffle.rdma.advise;

import static org.apache.spark.shuffle.rdma.advise.MadeLog.MIB;
import static org.apache.spark.shuffle.rdma.advise.Outcome.texts;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.rdmashuffle.host.MemoryPlan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.RdmaShuffleSummary;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.EntryChoice;
import org.apache.spark.shuffle.rdma.settings.ExecutorHosts;
import org.apache.spark.shuffle.rdma.settings.ManagerKind;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The figures, the verdict and the settings, for applications that are made up. */
class AssessmentTest {
  private static final String MANAGER = "spark.shuffle.manager";
  private static final String OVERHEAD = "spark.executor.memoryOverhead";

  @TempDir Path folder;

  @Test
  void ranksApplicationsAndStagesByWhatTheyWouldSave() throws IOException {
    MadeLog idle = new MadeLog("idle", Map.of()).stage(0, 10);
    idle.task("1");
    idle.writeTo(folder.resolve("a"));
    MadeLog busy = MadeLog.ofOneShuffle("computes", MIB, Map.of()).reads(1, 1).reads(1, 1);
    busy.stage(2, 30).task("1").put("Executor Run Time", 1_000_000);
    busy.writeTo(folder.resolve("b"));
    MadeLog.ofOneShuffle("small", MIB, Map.of()).writeTo(folder.resolve("c"));
    MadeLog large = MadeLog.ofOneShuffle("large", MIB, Map.of()).stage(2, 30, 10);
    for (int i = 0; i < 20; i++) {
      large.reads(MIB, 1);
    }
    large.writeTo(folder.resolve("d"));

    JsonNode ranked = Outcome.of("--json", folder).applications();
    assertThat(ranked)
        .extracting(advice -> advice.get("name").asText() + " " + advice.get("verdict").asText())
        .containsExactly(
            "large gains", "small gains", "computes nothing-to-gain", "idle nothing-to-gain");
    assertThat(ranked.at("/0/stages/0/id").asInt()).isEqualTo(2);
    assertThat(ranked.at("/3/settings")).isEmpty();
    assertThat(Outcome.of(folder).out())
        .contains(
            "Estimated saving: ", "Nothing to gain: the estimated", "Nothing to gain: no task");
  }

  @Test
  void aLogWithoutTasksGivesNoEstimate() throws IOException {
    MadeLog log = new MadeLog("a", Map.of()).stage(0, 10);
    log.event("StageCompleted")
        .putObject("Stage Info")
        .put("Stage ID", 0)
        .put("Number of Tasks", 3);
    JsonNode advice = advise(log);
    assertThat(advice.get("verdict").asText()).isEqualTo("no-tasks");
    assertThat(texts(advice.get("marks"))).containsExactly("tasks-missing");
  }

  @Test
  void blocksHaveTheirMeanAndTheRangeOfTheTasksMeans() throws IOException {
    JsonNode advice = advise(MadeLog.ofOneShuffle("a", 6000, Map.of()));
    assertThat(List.of("remoteBlocks", "meanBlockBytes", "leastBlockBytes", "greatestBlockBytes"))
        .extracting(field -> advice.get(field).asLong())
        .containsExactly(6L, 2000L, 1500L, 3000L);
  }

  @Test
  void aShuffleIsHeldUntilItsLastReader() throws IOException {
    MadeLog log = new MadeLog("a", Map.of());
    log.stage(0, 10).writes("1", 100).writes("2", 10);
    log.stage(1, 20).writes("1", 20).writes("2", 50);
    // The join of the two writes a third, which outlives them.
    log.stage(4, 30, 10, 20).reads(1, 1).writes("1", 3).writes("2", 70).reads(1, 1);
    log.stage(6, 40, 30).reads(1, 1).writes("2", 40).reads(1, 1);
    log.stage(8, 50, 40).reads(1, 1);
    JsonNode advice = advise(log);
    assertThat(advice.get("heldBytes").asLong()).isEqualTo(10 + 50 + 70);
    assertThat(advice.get("heldBy").asText()).isEqualTo("2");
    Map<Integer, Long> byStage = new HashMap<>();
    advice
        .get("stages")
        .forEach(s -> byStage.put(s.get("id").asInt(), s.get("heldBytes").asLong()));
    assertThat(byStage).isEqualTo(Map.of(0, 100L, 1, 120L, 4, 130L, 6, 110L, 8, 40L));

    log.stage(10, 60, 10, 20, 30, 40).reads(1, 1);
    assertThat(advise(log).get("heldBytes").asLong()).isEqualTo(10 + 50 + 70 + 40);
  }

  @Test
  void failedTasksCountAsInSparksUiAndHoldNothing() throws IOException {
    MadeLog log = new MadeLog("a", Map.of()).stage(0, 10).writes("1", 100);
    log.writes("1", 7).as("ExceptionFailure").writes("1", 9).as("TaskKilled");
    log.writes("1", 100).as("Resubmitted").writes("2", 1).as("ExecutorLostFailure");
    log.last().remove("Task Metrics");
    ((ObjectNode) log.stage(0, 10).last().get("Stage Info")).put("Stage Attempt ID", 1);
    JsonNode advice = advise(log.writes("2", 100));
    assertThat(advice.get("stages")).hasSize(1);
    assertThat(List.of("attempts", "tasks", "unsuccessfulTasks", "writtenBytes", "heldBytes"))
        .extracting(field -> advice.at("/stages/0/" + field).asLong())
        .containsExactly(2L, 5L, 3L, 216L, 100L);
  }

  @Test
  void eachAttemptOfAnApplicationHasItsOwnRow() throws IOException {
    for (String attempt : List.of("1", "2")) {
      MadeLog log = MadeLog.ofOneShuffle("a", MIB, Map.of());
      log.start().put("App Attempt ID", attempt);
      log.writeTo(folder.resolve("app-1_" + attempt));
    }
    assertThat(Outcome.of(folder).out()).contains("(app-1, attempt 1)", "(app-1, attempt 2)");
  }

  @Test
  void aSmallShuffleNeedsOnlyTheManager() throws IOException {
    assertThat(settingsOf(advise(MIB, Map.of("spark.executor.extraClassPath", "/a.jar"))))
        .isEqualTo(Map.of(MANAGER, ManagerKind.OUR_CLASS));
  }

  @ParameterizedTest
  @CsvSource({"yarn, 80, 1g", "yarn, 3000, 8g", "k8s://https://host, 90000, 64g"})
  void underItsSettingsThePluginPinsTheShuffleAndLeavesSparkItsOverhead(
      String master, long mebibytes, String heap) throws IOException {
    Map<String, String> given = Map.of("spark.master", master, "spark.executor.memory", heap);
    SparkConf before = new SparkConf(false);
    given.forEach(before::set);
    SparkConf after = before.clone();
    settingsOf(advise(mebibytes * MIB, given)).forEach(after::set);
    assertThat(plan(before).pinnedBytes()).isLessThan(mebibytes * MIB);
    assertThat(plan(after).pinnedBytes()).isBetween(mebibytes * MIB, mebibytes * MIB * 6 / 5);
    assertThat(leftToSpark(after)).isGreaterThanOrEqualTo(leftToSpark(before));
  }

  @Test
  void pythonsOverheadOnKubernetesIsNotLowered() throws IOException {
    Map<String, String> given =
        Map.of(
            "spark.master", "k8s://https://host",
            "spark.executor.memory", "10g",
            "spark.kubernetes.memoryOverheadFactor", "0.4");
    String overhead = settingsOf(advise(300 * MIB, given)).get(OVERHEAD);
    assertThat(Long.parseLong(overhead.replace("m", ""))).isGreaterThan(4096);
  }

  @Test
  void aStandaloneClusterKeepsItsDefaultBudgetAndHasOneThatIsSetRaised() throws IOException {
    JsonNode byDefault = advise(1000 * MIB, Map.of("spark.master", "spark://host:7077"));
    JsonNode set =
        advise(
            1000 * MIB,
            Map.of("spark.master", "spark://host:7077", Settings.MAX_PINNED_BYTES.key(), "100m"));

    assertThat(settingsOf(byDefault)).containsOnlyKeys(MANAGER);
    assertThat(byDefault.get("notes").toString()).contains("on hosts with 5.4 GiB");
    assertThat(settingsOf(set))
        .containsEntry(Settings.MAX_PINNED_BYTES.key(), "1101m")
        .doesNotContainKey(OVERHEAD);
  }

  @ParameterizedTest
  @CsvSource({
    "spark.memory.offHeap.enabled, true, true",
    "spark.sql.shuffle.partitions, 65536, true",
    "spark.sql.shuffle.partitions, 65537, false",
    "spark.io.encryption.enabled, true, true",
    "spark.io.compression.lz4.blockSize, 1, false",
    "spark.shuffle.rdma.writer.enabled, false, false"
  })
  void creditsTheWriterOnlyWhereItsPlanWouldRunIt(String key, String value, boolean runs)
      throws IOException {
    MadeLog log = new MadeLog("a", Map.of(key, value)).stage(0, 10).writes("1", MIB);

    assertThat(advise(log).get("verdict").asText()).isEqualTo(runs ? "gains" : "nothing-to-gain");
  }

  @ParameterizedTest
  @CsvSource({"1, nothing-to-gain", "4, gains"})
  void taskOfSeveralCoresHasTheirHeapForTheWriter(String cpus, String verdict) throws IOException {
    Map<String, String> settings =
        Map.of(
            "spark.sql.shuffle.partitions", "65536",
            "spark.executor.cores", "4",
            "spark.task.cpus", cpus);
    MadeLog log = new MadeLog("a", settings).stage(0, 10).writes("1", MIB);

    assertThat(advise(log).get("verdict").asText()).isEqualTo(verdict);
  }

  @Test
  void blocksWhoseOwnersHadEndedSaveNoTransfer() throws IOException {
    Map<String, String> elastic =
        Map.of("spark.shuffle.service.enabled", "true", "spark.dynamicAllocation.enabled", "true");
    MadeLog early =
        new MadeLog("a", elastic)
            .stage(0, 10)
            .writes("1", MIB)
            .writes("2", MIB)
            .writes("3", 3 * MIB);
    MadeLog late =
        new MadeLog("a", elastic)
            .stage(0, 10)
            .writes("1", MIB)
            .writes("2", MIB)
            .writes("3", 3 * MIB);

    JsonNode before = advise(early.removes("3").stage(1, 20, 10).reads(4 * MIB, 2));
    JsonNode after = advise(late.stage(1, 20, 10).reads(4 * MIB, 2).removes("3"));

    assertThat(before.get("notes").toString())
        .contains("About 75.0% of the remote bytes came from executors that had ended");
    assertThat(after.get("notes").toString()).doesNotContain("had ended");
    assertThat(before.at("/estimatedSaving/highMillis").asLong())
        .isLessThan(after.at("/estimatedSaving/highMillis").asLong() - 100);
  }

  @Test
  void manyOutputsNeedRegionsAndDirectory() throws IOException {
    MadeLog log = new MadeLog("a", Map.of()).stage(0, 10);
    for (int i = 0; i < 17_000; i++) {
      log.writes("1", 100);
    }
    SparkConf conf = new SparkConf(false);
    settingsOf(advise(log)).forEach(conf::set);
    assertThat(Settings.MAX_REGIONS.in(conf) / 16 * 15).isGreaterThan(17_000);
    assertThat(plan(conf).directoryBytes()).isGreaterThan(17_000L * 200 * 16);
    assertThat(plan(conf).pinnedBytes()).isGreaterThan(17_000L * 4096);
  }

  @Test
  void cometKeepsItsManagerAndGainsOnlyInTheTransfer() throws IOException {
    JsonNode comet =
        advise(
            MIB,
            Map.of(
                MANAGER,
                "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
                "spark.plugins",
                " org.apache.spark.CometPlugin, "));
    assertThat(settingsOf(comet))
        .containsEntry("spark.plugins", "org.apache.spark.CometPlugin," + EntryChoice.PLUGIN)
        .doesNotContainKey(MANAGER);
    assertThat(comet.at("/estimatedSaving/highMillis").asLong())
        .isPositive()
        .isLessThan(advise(MIB, Map.of()).at("/estimatedSaving/lowMillis").asLong());
  }

  @ParameterizedTest
  @CsvSource({
    "spark.network.crypto.enabled, true, gains-after-changes",
    "spark.ssl.rpc.enabled, true, gains-after-changes",
    "spark.shuffle.rdma.enabled, false, gains-after-changes",
    "spark.shuffle.rdma.maxPinnedBytes, plenty, gains-after-changes",
    "spark.shuffle.sort.io.plugin.class, com.example.Store, stands-aside",
    "spark.shuffle.manager, org.apache.spark.shuffle.celeborn.SparkShuffleManager, stands-aside"
  })
  void namesASettingThatIsInTheWay(String key, String value, String verdict) throws IOException {
    JsonNode advice = advise(MIB, Map.of(key, value));
    assertThat(advice.get("verdict").asText()).isEqualTo(verdict);
    assertThat(texts(advice.get("obstacles"))).singleElement().asString().startsWith(key);
  }

  @Test
  void neverOffersIoEncryptionAsTheRemedyUnderAnotherManager() throws IOException {
    Map<String, String> settings =
        Map.of(MANAGER, "com.example.Native", "spark.network.crypto.enabled", "true");
    JsonNode advice = advise(500 * MIB, settings);
    assertThat(advice.get("verdict").asText()).isEqualTo("stands-aside");
    assertThat(texts(advice.get("obstacles")))
        .singleElement()
        .asString()
        .doesNotContain("Set spark.io.encryption");
  }

  @Test
  void namesOldVersionsPushAndTheOldProtocol() throws IOException {
    MadeLog log =
        MadeLog.ofOneShuffle(
            "a",
            MIB,
            Map.of(MANAGER, "com.example.Manager", "spark.shuffle.useOldFetchProtocol", "true"));
    ((ObjectNode) log.stage(2, 30).last().get("Stage Info")).put("Shuffle Push Enabled", true);
    String old =
        String.join("\n", log.lines()).replace("3.5.1", "3.3.2").replace("17.0.2", "1.8.0");
    assertThat(Outcome.of(Files.writeString(folder.resolve("app"), old)).out())
        .contains("useOldFetchProtocol", "spark.shuffle.push.enabled", "Java 1.8.0", "Spark 3.3.2");
  }

  @Test
  void aSettingThatIsHiddenOrUnreadableCostsNoFigure() throws IOException {
    JsonNode hidden =
        advise(MIB, Map.of(MANAGER, "other.Manager", "spark.plugins", "*********(redacted)"));
    assertThat(settingsOf(hidden)).containsEntry("spark.plugins", EntryChoice.PLUGIN);
    assertThat(hidden.get("notes").toString()).contains("hides the value of spark.plugins");
    assertThat(
            advise(MIB, Map.of("spark.shuffle.sort.bypassMergeThreshold", "1k"))
                .get("notes")
                .toString())
        .contains("cannot read a setting");
    JsonNode unreadable = advise(MIB, Map.of("spark.executor.memory", "much"));
    assertThat(unreadable.get("remoteBytes").asLong()).isEqualTo(2 * MIB);
    assertThat(unreadable.get("notes").toString()).contains("cannot read a setting");
  }

  @Test
  void anApplicationWithThePluginCanGainOnlyWhatFellBack() throws IOException {
    for (String path : List.of("staged", "fallback")) {
      MadeLog log = MadeLog.ofOneShuffle("a", 500 * MIB, Map.of(MANAGER, ManagerKind.OUR_CLASS));
      log.event(RdmaShuffleSummary.class.getName()).putObject("bytes").put(path, 1000 * MIB);
      JsonNode advice = advise(log);
      assertThat(advice.get("verdict").asText()).isEqualTo("has-plugin");
      assertThat(advice.at("/bytesByPath/" + path).asLong()).isEqualTo(1000 * MIB);
      assertThat(settingsOf(advice)).containsOnlyKeys(Settings.MAX_PINNED_BYTES.key(), OVERHEAD);
      assertThat(advice.at("/estimatedSaving/highMillis").asLong() > 0)
          .isEqualTo(path.equals("fallback"));
    }
  }

  private static MemoryPlan plan(SparkConf conf) throws IOException {
    return MemoryPlan.of(
        ComponentOptions.memory(conf),
        ExecutorHosts.ofSettings(conf),
        new MemoryPlan.Devices(1, 224 << 10, false));
  }

  private static long leftToSpark(SparkConf conf) throws IOException {
    MemoryPlan plan = plan(conf);
    return new SparkSettings(conf).overheadBytes() - plan.pinnedBytes() - plan.fixedBytes();
  }

  private static Map<String, String> settingsOf(JsonNode advice) {
    Map<String, String> settings = new HashMap<>();
    advice
        .get("settings")
        .properties()
        .forEach(e -> settings.put(e.getKey(), e.getValue().asText()));
    return settings;
  }

  private JsonNode advise(long bytes, Map<String, String> settings) throws IOException {
    return advise(MadeLog.ofOneShuffle("a", bytes, settings));
  }

  private JsonNode advise(MadeLog log) throws IOException {
    return Outcome.adviceOn(log.writeTo(folder.resolve("app-1")));
  }
}
