package io.rdmashuffle.it.operator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.MergeJoin;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Tags;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.deploy.history.EventLogFileCompactor;
import org.apache.spark.deploy.history.EventLogFileReader;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.shuffle.rdma.advise.AdviseCommand;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** The packaged adviser, on a log that this Spark has really written. */
@Tag(Tags.CLUSTER)
class AdviserTest {
  @TempDir Path folder;

  /** The totals that Spark itself gives each stage. */
  private static final class Stages extends SparkListener {
    final Map<Integer, Map<String, Long>> byId = new ConcurrentHashMap<>();

    @Override
    public void onStageCompleted(SparkListenerStageCompleted event) {
      TaskMetrics metrics = event.stageInfo().taskMetrics();
      byId.put(
          event.stageInfo().stageId(),
          Map.of(
              "remoteBytes", metrics.shuffleReadMetrics().remoteBytesRead(),
              "remoteBlocks", metrics.shuffleReadMetrics().remoteBlocksFetched(),
              "localBytes", metrics.shuffleReadMetrics().localBytesRead(),
              "recordsRead", metrics.shuffleReadMetrics().recordsRead(),
              "fetchWaitMillis", metrics.shuffleReadMetrics().fetchWaitTime(),
              "writtenBytes", metrics.shuffleWriteMetrics().bytesWritten(),
              "recordsWritten", metrics.shuffleWriteMetrics().recordsWritten()));
    }
  }

  @Test
  void givesSparksOwnFiguresThroughSparkSubmit() throws IOException, ReflectiveOperationException {
    Path logs = Files.createDirectory(folder.resolve("logs"));
    Stages sparks = new Stages();
    try (TestCluster cluster =
        TestCluster.stock()
            .set("spark.eventLog.enabled", "true")
            .set("spark.eventLog.dir", logs.toString())
            .set("spark.eventLog.compress", "true")
            .set("spark.eventLog.rolling.enabled", "true")
            .set("spark.sql.shuffle.partitions", "4")
            .set("spark.task.maxFailures", "2")
            .start()) {
      cluster.context().sc().addSparkListener(sparks);
      for (int i = 0; i < 2; i++) {
        new MergeJoin(20_000, 4, 4).run(cluster.session());
      }
      cluster
          .context()
          .parallelize(IntStream.range(0, 100).boxed().toList(), 4)
          .mapToPair(AdviserTest::failOnce)
          .reduceByKey(Integer::sum)
          .count();
    }
    Files.writeString(logs.resolve("notes.txt"), "no log");

    Path report = folder.resolve("report.json");
    String submit = SparkHome.get().path().resolve("bin/spark-submit").toString();
    String command = "exec \"$0\" \"$1\" advise --json \"$2\" >\"$3\"";
    try (Child adviser =
        Child.start(
            "sh",
            "-c",
            command,
            submit,
            PluginJar.path().toString(),
            logs.toString(),
            report.toString())) {
      assertThat(adviser.awaitSuccess()).contains("notes.txt: It is not a Spark event log");
    }
    assertThat(Files.readString(report)).startsWith("{").endsWith("}\n");
    JsonNode advice = new ObjectMapper().readTree(report.toFile()).at("/applications/0");
    assertThat(advice.get("marks")).isEmpty();
    assertThat(advice.get("remoteBytes").asLong()).isPositive();
    assertThat(advice.get("unsuccessfulTasks").asLong()).isEqualTo(1);
    assertThat(advice.get("stages")).hasSize(2 * 3 + 2);
    for (JsonNode stage : advice.get("stages")) {
      sparks
          .byId
          .get(stage.get("id").asInt())
          .forEach(
              (field, value) -> assertThat(stage.get(field).asLong()).as(field).isEqualTo(value));
    }
    // Each join's shuffles are dropped before the next one's, and two executors share them.
    long ofOneJoin = advice.get("writtenBytes").asLong() / 2;
    assertThat(advice.get("heldBytes").asLong()).isBetween(ofOneJoin * 2 / 5, ofOneJoin * 11 / 10);
    assertThat(advice.get("settings").has("spark.shuffle.manager")).isTrue();

    compact(Path.of(advice.get("log").asText()));
    ByteArrayOutputStream compacted = new ByteArrayOutputStream();
    AdviseCommand.run(List.of(logs.toString()), new PrintStream(compacted), System.err);
    assertThat(compacted.toString(UTF_8)).contains(advice.get("id").asText() + ") [compacted]");
  }

  /** As a History Server does, which leaves the newest file alone. */
  private static void compact(Path rolled) throws IOException, ReflectiveOperationException {
    String name = rolled.getFileName().toString().replace("eventlog_v2_", "");
    Files.createFile(rolled.resolve("events_2_" + name + ".zstd"));
    Configuration hadoop = new Configuration();
    FileSystem files = FileSystem.getLocal(hadoop);
    Object reader =
        EventLogFileReader.apply(files, new org.apache.hadoop.fs.Path(rolled.toUri())).get();
    // Both methods have a Seq, whose class differs between Scala's versions.
    MethodUtils.invokeMethod(
        new EventLogFileCompactor(new SparkConf(), hadoop, files, 1, 0),
        "compact",
        MethodUtils.invokeMethod(reader, "listEventLogFiles"));
  }

  @Test
  void withoutSparkItHelpsOrSaysHowToStartIt() {
    assertThat(plainJava(0, "--help")).contains("doctor", "advise", "serve");
    assertThat(plainJava(0, "advise", "--help")).contains("--stages", "Exit status");
    assertThat(plainJava(2, "advise", folder.toString())).contains("Start it with spark-submit");
    assertThat(plainJava(2, "serve")).contains("Start it with spark-submit");
    assertThat(plainJava(2, "nurse")).contains("doctor, advise or serve");
  }

  private static Tuple2<Integer, Integer> failOnce(int number) {
    if (number == 0 && TaskContext.get().attemptNumber() == 0) {
      throw new IllegalStateException("This task fails once, on purpose");
    }
    return new Tuple2<>(number % 10, number);
  }

  private static String plainJava(int status, String... words) {
    List<String> command =
        new ArrayList<>(
            List.of(
                System.getProperty("java.home") + "/bin/java",
                "-jar",
                PluginJar.path().toString()));
    command.addAll(List.of(words));
    try (Child child = Child.start(command.toArray(String[]::new))) {
      assertThat(child.awaitExit()).as(child.output()).isEqualTo(status);
      return child.output();
    }
  }
}
