package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Option;
import scala.Tuple2;

/** What local-cluster cannot do. The master and two workers, under two host names, run here. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class StandaloneTest {
  private static final String LOOPBACK = "127.0.0.1";
  private static final List<RpcEnv> DAEMONS = new ArrayList<>();

  @TempDir static Path scratch;
  private static SparkConf settings;

  @BeforeAll
  static void startDaemons() {
    Stock.prepare(Pairs.SMALL);
    SparkHome home = SparkHome.get();
    SparkConf conf = new SparkConf(false).set("spark.master.rest.enabled", "false");
    RpcEnv master = Master.startRpcEnvAndEndpoint(LOOPBACK, 0, 0, conf)._1();
    DAEMONS.add(master);
    String[] urls = {master.address().toSparkURL()};
    for (String host : List.of(LOOPBACK, "localhost")) {
      String work = scratch.resolve(host).toString();
      Option<Object> number = Option.apply(DAEMONS.size());
      // Memory for one executor each, and for a driver beside it.
      DAEMONS.add(
          0,
          Worker.startRpcEnvAndEndpoint(
              host, 0, 0, 2, 1800, urls, work, number, conf, Option.empty()));
    }
    settings =
        new SparkConf(false)
            .setMaster(urls[0])
            .setAppName("standalone")
            .set("spark.ui.enabled", "false")
            .set("spark.locality.wait", "0")
            .set("spark.executor.cores", "1")
            .set("spark.driver.memory", "600m")
            .set("spark.driver.extraClassPath", home.extraClassPath())
            .set("spark.executor.extraClassPath", home.extraClassPath())
            .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
            .set("spark.shuffle.rdma.transports", "tcp")
            .set("spark.shuffle.rdma.fallback.enabled", "false");
    home.executorEnvironment().forEach(settings::setExecutorEnv);
  }

  @AfterAll
  static void stopDaemons() {
    for (RpcEnv daemon : DAEMONS) {
      daemon.shutdown();
      daemon.awaitTermination();
    }
  }

  @Test
  void speculation() {
    SparkConf conf =
        settings
            .clone()
            .set("spark.speculation", "true")
            .set("spark.speculation.quantile", "0.5")
            .set("spark.speculation.efficiency.enabled", "false");
    try (JavaSparkContext context = new JavaSparkContext(conf);
        TaskLog log = new TaskLog(context)) {
      Executors.await(context, 2);
      context.setJobGroup("stalling", "with interrupts", true);
      JavaPairRDD<Long, byte[]> stalling =
          Pairs.SMALL
              .shuffle(Pairs.SMALL.input(context).mapToPair(StandaloneTest::stallAtFirst))
              .mapToPair(StandaloneTest::stallAtFirst);

      Checks.assertDirect(
          Checks.likeStock(context, Pairs.SMALL, () -> Pairs.answer(stalling)), "tcp");

      assertThat(
              log.tasks()
                  .filter(task -> task.taskInfo().speculative() && task.taskInfo().successful())
                  .map(SparkListenerTaskEnd::taskType))
          .contains("ShuffleMapTask", "ResultTask");
      Checks.awaitEmptyPools(context);
    }
  }

  @Test
  void clusterDeployMode() throws IOException {
    Path file = scratch.resolve("report");
    List<String> command = new ArrayList<>();
    command.add(SparkHome.get().path().resolve("bin/spark-submit").toString());
    command.addAll(List.of("--deploy-mode", "cluster", "--class", SubmittedJob.class.getName()));
    command.addAll(List.of("--conf", "spark.standalone.submit.waitAppCompletion=true"));
    for (Tuple2<String, String> setting : settings.getAll()) {
      command.addAll(List.of("--conf", setting._1() + "=" + setting._2()));
    }
    command.addAll(List.of(Project.path("it/target/jobs.jar").toString(), file.toString()));
    try (Child submit = Child.start(command.toArray(String[]::new))) {
      submit.awaitSuccess();
    }

    SubmittedJob.Report report = SubmittedJob.read(file);
    assertThat(report.answer()).isEqualTo(Stock.answerOf(Pairs.SMALL));
    Checks.assertDirect(report.counters(), "tcp");
  }

  /** The row is in the middle of the last map, and in the last reducer. Spark's kill ends it. */
  private static Tuple2<Long, byte[]> stallAtFirst(Tuple2<Long, byte[]> row)
      throws InterruptedException {
    if (row._1() == 2207 && TaskContext.get().attemptNumber() == 0) {
      Thread.sleep(TimeUnit.MINUTES.toMillis(2));
    }
    return row;
  }
}
