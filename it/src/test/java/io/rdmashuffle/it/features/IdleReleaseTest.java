package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** To dynamic allocation and decommissioning, an executor's endpoint record is not shuffle data. */
@Tag(Tags.CLUSTER)
class IdleReleaseTest {
  @Test
  void endpointRecordNeitherMigratesNorHoldsAnExecutor(@TempDir File signals) throws Exception {
    try (TestCluster cluster =
        Checks.tcp()
            .set("spark.dynamicAllocation.enabled", "true")
            .set("spark.dynamicAllocation.initialExecutors", "2")
            .set("spark.dynamicAllocation.executorIdleTimeout", "1s")
            .set("spark.dynamicAllocation.shuffleTracking.enabled", "true")
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.shuffleBlocks.enabled", "true")
            .set("spark.storage.decommission.replicationReattemptInterval", "200ms")
            .set("spark.task.maxFailures", "1")
            .startWithoutWaiting()) {
      JavaSparkContext context = cluster.context();
      JavaFutureAction<List<String>> arrivals =
          context
              .parallelize(List.of("short", "long"), 2)
              .flatMap(task -> filesThatArrive(task, signals).iterator())
              .collectAsync();

      await(signals, "short");
      await(signals, "long");
      Checks.await("the idle executor has left", () -> cluster.executorPids().size() == 1);
      Files.createFile(Path.of(signals.getPath(), "left"));

      assertThat(arrivals.get()).isEmpty();
      Checks.await("the last executor is released", () -> Executors.live(context).isEmpty());
    }
  }

  /** The tasks overlap, so each has an executor. The long one outlasts the short one's. */
  private static List<String> filesThatArrive(String task, File signals)
      throws IOException, ReflectiveOperationException {
    assertThat(Executors.localCounters()).as("the plugin has started").containsKey("pool.bytes");
    List<File> own = Usage.localFiles().toList();
    Files.createFile(Path.of(signals.getPath(), task));
    await(signals, task.equals("short") ? "long" : "left");
    return Usage.localFiles().filter(file -> !own.contains(file)).map(File::getName).toList();
  }

  private static void await(File signals, String name) {
    Checks.await("the signal '" + name + "' is given", new File(signals, name)::exists);
  }
}
