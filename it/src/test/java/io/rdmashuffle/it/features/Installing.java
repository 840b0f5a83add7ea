package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.harness.Distribution;
import io.rdmashuffle.it.harness.Manual;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Needs a distribution of Spark, so only {@code it/checks/full/install} runs it. */
class Installing {
  private static final String WITH_OWN_CLASS_PATHS =
      "spark-submit --master 'local-cluster[2,1,1024]' --driver-class-path own.jar"
          + " --conf spark.executor.extraClassPath=own.jar app.jar report";

  @AutoClose private Distribution spark;

  @BeforeEach
  void installSpark(@TempDir Path directory) throws IOException {
    spark = new Distribution(directory);
    spark.writeApplication(SubmittedJob.class);
    spark.setDefaults(
        "spark.ui.enabled false",
        "spark.locality.wait 0",
        "spark.shuffle.rdma.transports tcp",
        "spark.shuffle.rdma.fallback.enabled false");
  }

  @Test
  void aJobsOwnClassPathsDoNoHarm() throws IOException {
    spark.installPlugin();

    assertRunsDirect(WITH_OWN_CLASS_PATHS);
  }

  @Test
  void theTemplateOfSettingsIsAsSafe() throws IOException {
    Files.copy(PluginJar.path(), spark.home().resolve("jars/rdma-shuffle.jar"));
    spark.setDefaults(Files.readString(Project.path("conf/spark-defaults.conf.template")));

    assertRunsDirect(WITH_OWN_CLASS_PATHS);
  }

  /** The reason for the manual's warning. */
  @Test
  void theyWouldReplaceADefaultClassPath() throws IOException {
    spark.setDefaults(
        "spark.driver.extraClassPath " + PluginJar.path(),
        "spark.executor.extraClassPath " + PluginJar.path(),
        "spark.shuffle.manager " + Executors.RDMA_MANAGER);

    try (Child job = spark.start(WITH_OWN_CLASS_PATHS)) {
      assertThat(job.awaitExit()).isNotZero();
      assertThat(job.output()).contains("ClassNotFoundException: " + Executors.RDMA_MANAGER);
    }
  }

  @Test
  void anUpgradeLeavesTheFileThatIsInUseAlone() throws IOException {
    spark.installPlugin();
    Path installed = spark.home().resolve("jars/rdma-shuffle.jar");
    Path inUse = Files.createLink(spark.work().resolve("in-use"), installed);
    Files.writeString(spark.work().resolve(PluginJar.path().getFileName()), "the next version");

    spark.installPlugin();

    assertThat(installed).hasContent("the next version");
    assertThat(Files.getPosixFilePermissions(installed)).contains(PosixFilePermission.OTHERS_READ);
    assertThat(inUse).hasSameBinaryContentAs(PluginJar.path());
  }

  @Test
  void aJobFetchesThePackageOnSpark4AndIsToldWhyNotOnSpark3() throws IOException {
    Path repository = Path.of(System.getProperty("rdmashuffle.test.released"), "maven");
    Path empty = Files.createDirectory(spark.work().resolve("empty"));
    // So that Spark looks in no public repository, and in no earlier build's.
    spark.export("DEFAULT_ARTIFACT_REPOSITORY=" + empty.toUri());
    spark.export("SPARK_SUBMIT_OPTS=-Duser.home=" + empty);
    spark.export("REPOSITORY=" + repository.toUri());
    spark.setDefaults("spark.master local-cluster[2,1,1024]");
    String command = Manual.block("install.md", "As a Spark package", "sh") + " report";

    if (System.getProperty("rdmashuffle.test.scala").equals("2.13")) {
      assertRunsDirect(command);
      return;
    }
    try (Child job = spark.start(command)) {
      assertThat(job.awaitExit()).isNotZero();
      assertThat(job.output()).contains("On Spark 3.5, executors cannot load RDMA Shuffle");
    }
  }

  @Test
  void aPySparkWithNoSparkHomeTakesTheJar() throws IOException {
    Path python = Path.of(System.getenv("PYSPARK_PYTHON")).getParent();
    Files.writeString(
        spark.work().resolve("job.py"),
        Manual.block("install.md", "PySpark from pip or conda", "python")
            + """

            from pyspark.sql.functions import col
            sums = spark.range(0, 40000, 1, 8).repartition(8, col("id")).groupBy().sum("id")
            print("sum", sums.first()[0])
            spark.stop()
            """);
    spark.setDefaults(
        "spark.master local-cluster[2,1,1024]",
        "spark.eventLog.enabled true",
        "spark.eventLog.compress false",
        "spark.eventLog.dir " + Files.createDirectory(spark.work().resolve("events")),
        "spark.shuffle.readHostLocalDisk false",
        "spark.scheduler.minRegisteredResourcesRatio 1",
        "spark.cores.max 2");
    // A copy of the package comes first on Python's path, so that the shared one stays as it is.
    String script =
        """
        mkdir site && cp -r --reflink=auto '%s' site/
        export PYTHONPATH=$PWD/site PATH='%s':$PATH SPARK_CONF_DIR=$SPARK_HOME/conf
        unset SPARK_HOME
        %s
        python job.py
        grep -rh RdmaShuffleSummary events >summary
        """
            .formatted(
                System.getProperty("rdmashuffle.test.distribution"),
                python,
                Manual.block("install.md", "PySpark from pip or conda", "sh"));

    try (Child job = spark.start(script)) {
      assertThat(job.awaitSuccess()).contains("sum 799980000");
    }
    JsonNode bytes =
        new ObjectMapper().readTree(spark.work().resolve("summary").toFile()).get("bytes");
    assertThat(bytes.get("direct").asLong()).isPositive().isEqualTo(bytes.get("remote").asLong());
    assertThat(spark.work().resolve("site/pyspark/jars/rdma-shuffle.jar")).exists();
  }

  private void assertRunsDirect(String command) throws IOException {
    try (Child job = spark.start(command)) {
      job.awaitSuccess();
    }
    SubmittedJob.Report report = SubmittedJob.read(spark.work().resolve("report"));
    assertThat(report.answer()).isEqualTo(Pairs.SMALL.answerWithoutSpark());
    Checks.assertDirect(report.counters(), "tcp");
  }
}
