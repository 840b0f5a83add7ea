package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.rdmashuffle.it.harness.DriverLog;
import io.rdmashuffle.it.harness.Pages;
import io.rdmashuffle.it.harness.Ports;
import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.ServiceDaemon;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.it.rdma.Processes;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** Jobs on tcp beside the host service and Spark's. */
@Tag(Tags.CLUSTER)
class ServiceJobsTest {
  /** Four times the pool, so that a task which has its first row has most of its blocks to come. */
  private static final Pairs JOB = new Pairs(8, 2, 256, 1024, 1);

  @AutoClose private static ShuffleService sparks;
  @AutoClose private static ServiceDaemon service;

  @BeforeAll
  static void startServices() throws IOException {
    sparks = new ShuffleService();
    service =
        new ServiceDaemon(
            PluginJar.path(),
            "tcp",
            List.of(),
            "--driver-java-options",
            "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }

  @Test
  void releasedExecutorsOutputsStayOnOurPaths() throws Exception {
    try (DriverLog driver = new DriverLog()) {
      TestCluster cluster =
          besideServices(Checks.tcp())
              .set("spark.dynamicAllocation.enabled", "true")
              .set("spark.dynamicAllocation.initialExecutors", "2")
              .set("spark.shuffle.service.removeShuffle", "true")
              .set("spark.dynamicAllocation.executorIdleTimeout", "4s")
              .set("spark.shuffle.rdma.verifyChecksums", "true")
              .set("spark.shuffle.rdma.reportInterval", "500ms")
              .set("spark.ui.enabled", "true")
              .set("spark.ui.port", "0")
              .startWithoutWaiting();
      try (cluster) {
        JavaSparkContext context = cluster.context();
        AtomicInteger maps = countMapsIn(context);
        JavaPairRDD<Long, byte[]> shuffled = JOB.written(context);
        Checks.await(
            "all owners are released",
            () -> cluster.executorPids().isEmpty() && Executors.live(context).isEmpty());

        assertThat(Pairs.answer(shuffled)).isEqualTo(JOB.answerWithoutSpark());
        String tab = context.sc().uiWebUrl().get() + "/rdma/";
        JsonNode figures =
            Pages.awaitJson(
                tab + "json/",
                json ->
                    json.at("/totals/bytes.remote").asLong() > JOB.maps() * 256 * 1024
                        && json.at("/totals/bytes.remote")
                            .equals(json.at("/totals/bytes.service")));
        assertThat(figures.get("failingPeers")).isEmpty();
        assertThat(figures.at("/totals/bytes.direct"))
            .isEqualTo(figures.at("/totals/bytes.service"));
        assertThat(figures.at("/totals/blocks.checked").asInt())
            .isEqualTo(JOB.maps() * JOB.reducers());
        assertThat(figures.get("advice")).isEmpty();
        assertThat(maps).hasValue(JOB.maps());
        assertThat(Pages.awaitPage(tab, "From host services:"))
            .contains("which is 100.0% of remote");

        long known = service.metric("outputs");
        context
            .env()
            .blockManager()
            .master()
            .removeShuffle(Pairs.dependencyOf(shuffled).shuffleId(), true);
        Checks.await(
            "the deleted outputs are released",
            () -> service.metric("outputs") <= known - JOB.maps());
      }
      assertThat(driver.warnings()).isEmpty();
      assertThat(Checks.pluginWarnings(String.join("\n", cluster.executorLogs().values())))
          .isEmpty();
    }
  }

  @Test
  void theOtherEntryUsesItToo() {
    try (TestCluster cluster =
        besideServices(Checks.plugin("tcp"))
            .set("spark.shuffle.rdma.maxPinnedBytes", "0")
            .start()) {
      JavaPairRDD<Long, byte[]> shuffled = writtenAndTold(cluster);
      assertAllFromTheService(cluster, shuffled);
      Executors.replace(cluster.context(), Executors.live(cluster.context()));
      assertAllFromTheService(cluster, shuffled);
      assertThat(cluster.counters().get("connects"))
          .as("one session for each reducer")
          .isLessThanOrEqualTo(2);
    }
  }

  @Test
  void killingPausingAndRestartingItInMidReadChangesNoAnswer() throws Exception {
    try (TestCluster cluster =
        besideServices(Checks.tcp())
            .unset("spark.shuffle.rdma.fallback.enabled")
            .set("spark.shuffle.rdma.maxPinnedBytes", "0")
            .set("spark.shuffle.rdma.bufferPoolBytes", "256k")
            .set("spark.shuffle.rdma.connectTimeout", "2s")
            .set("spark.shuffle.rdma.readTimeout", "2s")
            .set("spark.shuffle.rdma.retryAfter", "200ms")
            .set("spark.task.maxFailures", "1")
            .start()) {
      JavaPairRDD<Long, byte[]> ofEnded = writtenAndTold(cluster);
      Executors.replace(cluster.context(), Executors.live(cluster.context()));
      JavaPairRDD<Long, byte[]> ofLive = writtenAndTold(cluster);

      try {
        assertFellBackAfter(signalInMidRead(cluster, ofEnded, "STOP"), "bytes.fallback");
        // No map task waits for it, and live owners stage.
        assertThat(Pairs.answer(JOB.shuffled(cluster.context())))
            .isEqualTo(JOB.answerWithoutSpark());
      } finally {
        Processes.signal(service.pid(), "CONT");
      }
      awaitService(cluster, ofEnded);

      assertFellBackAfter(signalInMidRead(cluster, ofLive, "KILL"), "bytes.staged");
      service.restart();
      awaitService(cluster, ofLive);
      assertThat(read(cluster, ofEnded))
          .containsEntry("bytes.service", 0L)
          .containsEntry("fallbacks.ownerEnded", 16L);

      Map<String, Long> grown = signalInMidRead(cluster, ofLive, "RESTART");
      assertThat(grown).containsEntry("bytes.fallback", 0L).containsEntry("unexpectedErrors", 0L);
    }
  }

  @Test
  void theDoctorSaysWhetherThisUserCanUseIt() {
    assertThat(doctorsLine(service.socket().toString()))
        .containsPattern("WARN +service +It listens only on .tcp");
    assertThat(doctorsLine(service.socket() + "-absent"))
        .containsPattern("SKIP +service +no host service listens");
    assertThat(doctorsLine(service.socket().resolveSibling("log").toString()))
        .containsPattern("WARN +service +Cannot try");
  }

  @Test
  void theCommandOfTheSystemdUnitStartsIt(@TempDir Path directory) throws IOException {
    String unit =
        Files.readString(Project.path("conf/rdma-shuffle.service.template")).replace("\\\n", "");
    Path socket = directory.resolve("s");
    String command =
        StringUtils.substringBetween(unit, "ExecStart=", "\n")
            .replace(
                "/opt/spark/jars/rdma-shuffle.jar",
                "--conf spark.shuffle.rdma.transports=tcp --conf spark.shuffle.rdma.service.socket=%s %s"
                    .formatted(socket, PluginJar.path()))
            .replace("/opt/spark", SparkHome.get().path().toString())
            .replace("=7340", "=" + Ports.free(1).get(0));
    try (Child child =
        Child.start(
            "env",
            StringUtils.substringBetween(unit, "Environment=", "\n"),
            "sh",
            "-c",
            "exec " + command)) {
      Checks.await(
          "it listens", () -> Files.exists(socket) || ProcessHandle.of(child.pid()).isEmpty());
      child.signal("TERM");
      assertThat(unit).as(child.output()).contains("SuccessExitStatus=" + child.awaitExit() + "\n");
      assertThat(socket).doesNotExist();
    }
  }

  private static String doctorsLine(String socket) {
    try (Child doctor =
        Child.start(
            System.getProperty("java.home") + "/bin/java",
            "-jar",
            PluginJar.path().toString(),
            "doctor",
            "--socket",
            socket)) {
      doctor.awaitExit();
      return doctor
          .output()
          .lines()
          .filter(line -> line.matches(" +\\w+ +service .*"))
          .findAny()
          .orElse(doctor.output());
    }
  }

  private static TestCluster.Builder besideServices(TestCluster.Builder cluster) {
    return cluster
        .setAll(sparks.settings())
        .setAll(service.settings())
        .set("spark.shuffle.readHostLocalDisk", "false");
  }

  private static JavaPairRDD<Long, byte[]> writtenAndTold(TestCluster cluster) {
    long before = cluster.counters().get("outputs.toldService");
    JavaPairRDD<Long, byte[]> shuffled = JOB.written(cluster.context());
    Checks.await(
        "the service is told",
        () -> cluster.counters().get("outputs.toldService") == before + JOB.maps());
    return shuffled;
  }

  private static Map<String, Long> read(TestCluster cluster, JavaPairRDD<Long, byte[]> shuffled) {
    return cluster.countersOf(
        () -> assertThat(Pairs.answer(shuffled)).isEqualTo(JOB.answerWithoutSpark()));
  }

  private static void assertAllFromTheService(
      TestCluster cluster, JavaPairRDD<Long, byte[]> shuffled) {
    Map<String, Long> grown = read(cluster, shuffled);
    Checks.assertDirect(grown, "tcp");
    assertThat(grown.get("bytes.service")).isEqualTo(grown.get("bytes.direct"));
  }

  private static void awaitService(TestCluster cluster, JavaPairRDD<Long, byte[]> shuffled) {
    Checks.await(
        "the service serves again",
        () -> {
          Map<String, Long> grown = read(cluster, shuffled);
          return grown.get("bytes.service") > 0
              && grown.get("bytes.staged") + grown.get("bytes.fallback") == 0;
        });
  }

  private static void assertFellBackAfter(Map<String, Long> grown, String otherPath) {
    assertThat(grown.get("bytes.service")).as("%s", grown).isPositive();
    assertThat(grown.get(otherPath)).as("%s", grown).isPositive();
    assertThat(grown).containsEntry("unexpectedErrors", 0L);
  }

  /**
   * The tasks stop at their first row from the service, until it has had the signal or a restart.
   */
  private static Map<String, Long> signalInMidRead(
      TestCluster cluster, JavaPairRDD<Long, byte[]> shuffled, String signal) throws Exception {
    Map<String, Long> before = cluster.counters();
    File gate = Files.createTempDirectory(service.socket().getParent(), "gate").toFile();
    JavaPairRDD<Long, byte[]> held =
        shuffled.mapPartitionsToPair(
            rows -> {
              // The first rows may be those of a local block.
              List<Tuple2<Long, byte[]>> early = new ArrayList<>();
              long served = Executors.localCounters().get("bytes.service");
              while (Executors.localCounters().get("bytes.service") == served && rows.hasNext()) {
                early.add(rows.next());
              }
              File.createTempFile("task", "", gate);
              Checks.await("the gate opens", () -> new File(gate, "open").exists());
              rows.forEachRemaining(early::add);
              return early.iterator();
            },
            true);
    CompletableFuture<String> answer = CompletableFuture.supplyAsync(() -> Pairs.answer(held));
    Checks.await("both tasks have a row", () -> gate.list().length == JOB.reducers());
    if (signal.equals("RESTART")) {
      service.restart();
    } else {
      Processes.signal(service.pid(), signal);
    }
    Files.createFile(gate.toPath().resolve("open"));
    assertThat(answer.get()).isEqualTo(JOB.answerWithoutSpark());
    return Executors.growth(before, cluster.counters());
  }

  private static AtomicInteger countMapsIn(JavaSparkContext context) {
    AtomicInteger maps = new AtomicInteger();
    context
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd task) {
                maps.addAndGet(task.taskType().equals("ShuffleMapTask") ? 1 : 0);
              }
            });
    return maps;
  }
}
