package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.operator.PluginJar;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Needs YARN's jars and a distribution of Spark, so only {@code it/checks/full/yarn} runs it. */
class YarnOnTcp extends OnYarn {
  private static final String ALL_DIRECT = "summary: 100.0% of the remote bytes went direct";

  @Override
  Duration deadline() {
    return Duration.ofMinutes(5);
  }

  @BeforeEach
  void useTcp() throws IOException {
    spark.setDefaults("spark.shuffle.rdma.transports tcp");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster", "client"})
  void installedItServesAJobThatHasItsOwnClassPaths(String deployMode) throws IOException {
    spark.installPlugin();
    spark.setDefaults("spark.ui.enabled true", "spark.ui.port 0");
    String own = "--driver-class-path own.jar --conf spark.executor.extraClassPath=own.jar app.jar";
    String command = manualsCommand("YARN", deployMode).replace("app.jar", own);

    String log = run(YarnJobs.WithTab.class, command + " " + yarn.proxyUrl());

    Checks.assertDirect(countersAfter(Pairs.SMALL), "tcp");
    assertThat(log).contains(ALL_DIRECT);
    assertThat(Checks.pluginWarnings(log)).isEmpty();
    assertThat(spark.work().resolve("tab.html"))
        .content()
        .containsPattern("href=\"/proxy/application_\\w+/rdma/\"");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster", "client"})
  void aJobCanBringTheJar(String deployMode) throws IOException {
    useLocalJars();

    String log = run(SubmittedJob.class, manualsCommand("Without installing", deployMode));

    Checks.assertDirect(countersAfter(Pairs.SMALL), "tcp");
    assertThat(log).contains(ALL_DIRECT);
  }

  @Test
  void theEntryForOtherManagersWorksToo() throws IOException {
    useLocalJars();
    spark.installPlugin();
    spark.setDefaults("spark.shuffle.manager sort", "spark.plugins " + Executors.RDMA_PLUGIN);

    String log = run(SubmittedJob.class, manualsCommand("YARN", "cluster"));

    Checks.assertDirect(countersAfter(Pairs.SMALL), "tcp");
    assertThat(log).contains(ALL_DIRECT);
  }

  @Test
  void theServiceSaysWhereANeighboursFilesAre() throws IOException {
    useLocalJars();
    spark.installPlugin();
    spark.setDefaults("spark.shuffle.readHostLocalDisk true");

    run(SubmittedJob.class, manualsCommand("YARN", "client"));

    assertThat(countersAfter(Pairs.SMALL))
        .containsEntry("blocks.local", (long) Pairs.SMALL.maps() * Pairs.SMALL.reducers())
        .containsEntry("unexpectedErrors", 0L);
  }

  @Test
  void theServiceHasTheOutputsOfAnExecutorThatEnded() throws IOException {
    useLocalJars();
    spark.installPlugin();
    spark.setDefaults(
        "spark.shuffle.rdma.fallback.enabled true",
        "spark.serializer org.apache.spark.serializer.KryoSerializer");

    run(YarnJobs.AfterAnOwnerHasEnded.class, manualsCommand("YARN", "client"));

    Map<String, Long> grown = countersAfter(Pairs.SMALL);
    assertThat(grown.get("bytes.fallback")).isPositive();
    assertThat(grown).containsEntry("bytes.direct", 0L).containsEntry("unexpectedErrors", 0L);
    assertThat(grown)
        .as("no map task ran again")
        .containsEntry("outputs.ownWriter", 0L)
        .containsEntry("outputs.sparkWriter", 0L);
  }

  @Test
  void anExecutorOfAResourceProfileKeepsToItsOwnOverhead() throws IOException {
    useLocalJars();
    spark.installPlugin();
    spark.setDefaults(
        "spark.executor.memoryOverhead 2000m",
        // So that the overhead sizes the pool, and not the small heap.
        "spark.executor.extraJavaOptions -XX:MaxDirectMemorySize=16g",
        "spark.executor.instances 1",
        "spark.dynamicAllocation.enabled true",
        "spark.dynamicAllocation.maxExecutors 1",
        "spark.dynamicAllocation.executorIdleTimeout 10min",
        // More than the profile's overhead, and less than the application's.
        "spark.shuffle.rdma.directoryBytes 400m");

    String log = run(YarnJobs.WithAResourceProfile.class, manualsCommand("YARN", "cluster"));

    Map<String, Long> counters = countersAfter(Pairs.SMALL);
    Checks.assertDirect(counters, "tcp");
    assertThat(counters)
        .containsEntry("pool.bytes", 200L << 20)
        .containsEntry("profile.pool.bytes", 40L << 20);
    assertThat(Checks.pluginWarnings(log))
        .singleElement()
        .asString()
        .contains("take 460 MiB, but the memory overhead is 400 MiB");
  }

  @Test
  void aLargeShufflePassesTheMemoryCheckThatAMappedFileFails() throws IOException {
    useLocalJars();
    spark.installPlugin();
    spark.writeApplication(YarnJobs.BeyondItsContainers.class);

    Outcome outcome = submit(manualsCommand("YARN", "client"));

    Checks.assertDirect(countersAfter(YarnJobs.BeyondItsContainers.JOB), "tcp");
    assertThat(outcome.status()).isNotZero();
    assertThat(yarn.nodeManagerLog()).containsOnlyOnce("beyond the 'PHYSICAL' memory limit");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster", "client"})
  void theDoctorChecksTheCluster(String deployMode) throws IOException {
    useLocalJars();
    spark.installPlugin();

    Outcome outcome =
        submit(
            "spark-submit --master yarn --deploy-mode %s %s doctor --json"
                .formatted(deployMode, PluginJar.path().getFileName()));

    assertThat(outcome.status()).as(outcome.log()).isZero();
    assertThat(outcome.log())
        .contains(
            "{\"from\":\"1\",\"to\":\"2\",\"status\":\"",
            "{\"from\":\"2\",\"to\":\"1\",\"status\":\"");
  }
}
