package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The plugin's jar only in --jars, which is enough for Spark 4 and too late for 3.5's executors.
 */
@Tag(Tags.CLUSTER)
class JarsOnlyTest {
  private static final String REMEDY = "spark.executor.extraClassPath";
  private static final boolean IS_ENOUGH =
      !org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.");

  @TempDir Path scratch;

  @Test
  void jobRunsAndSpark35IsToldTheRemedy() throws IOException {
    try (Child driver = submit(true)) {
      List<String> warnings =
          driver.awaitSuccess().lines().filter(line -> line.contains("WARN")).toList();

      SubmittedJob.Report report = SubmittedJob.read(scratch.resolve("report"));
      assertThat(report.answer()).isEqualTo(Pairs.SMALL.answerWithoutSpark());
      if (IS_ENOUGH) {
        assertThat(warnings).noneMatch(line -> line.contains(REMEDY));
        Checks.assertDirect(report.counters(), "tcp");
      } else {
        assertThat(warnings).filteredOn(line -> line.contains(REMEDY)).hasSize(1);
        assertThat(report.counters()).as("the executors run stock shuffle").isEmpty();
      }
    }
  }

  @Test
  void withTheFallbackOffSpark35StopsWithTheRemedy() throws IOException {
    try (Child driver = submit(false)) {
      if (IS_ENOUGH) {
        driver.awaitSuccess();
        Checks.assertDirect(SubmittedJob.read(scratch.resolve("report")).counters(), "tcp");
      } else {
        assertThat(driver.awaitExit()).isNotZero();
        assertThat(driver.output()).containsPattern("Exception.*" + REMEDY);
      }
    }
  }

  private Child submit(boolean fallback) {
    SparkHome home = SparkHome.get();
    List<String> command = new ArrayList<>();
    command.add(home.path().resolve("bin/spark-submit").toString());
    command.addAll(List.of("--master", "local-cluster[2,1,1024]"));
    command.addAll(List.of("--class", SubmittedJob.class.getName()));
    command.addAll(List.of("--jars", PluginJar.path() + "," + Project.path("it/target/jobs.jar")));
    List<String> settings =
        new ArrayList<>(
            List.of(
                "spark.ui.enabled=false",
                "spark.locality.wait=0",
                "spark.shuffle.manager=" + Executors.RDMA_MANAGER,
                "spark.shuffle.rdma.transports=tcp",
                "spark.shuffle.rdma.fallback.enabled=" + fallback));
    home.executorEnvironment()
        .forEach((name, value) -> settings.add("spark.executorEnv." + name + "=" + value));
    settings.forEach(setting -> command.addAll(List.of("--conf", setting)));
    command.addAll(List.of(applicationJar(), scratch.resolve("report").toString()));
    // Executors that cannot start are replaced without end.
    return Child.start(command.toArray(String[]::new)).withDeadline(Duration.ofSeconds(90));
  }

  /** A jar, so that the job needs no class path setting either. */
  private String applicationJar() {
    String jar = scratch.resolve("application.jar").toString();
    String classes = Project.path("it/target/test-classes").toString();
    String directory = SubmittedJob.class.getPackageName().replace('.', '/');
    ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
    assertThat(tool.run(System.out, System.err, "cf", jar, "-C", classes, directory)).isZero();
    return jar;
  }
}
