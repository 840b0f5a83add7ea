package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The first executor's device stops answering when a region is registered. */
@RequiresRdma
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class SlowDeviceTest {
  private static final Blobs JOB = new Blobs(12, 4, 4, 8 << 10);

  @Test
  void theMapStageEndsAndItsOutputsAreDirectOnceTheDeviceIsBack(@TempDir Path directory)
      throws IOException {
    Path hold = directory.resolve("hold");
    String preload =
        "env ANSWERS_HOLD=%s LD_PRELOAD=%s"
            .formatted(hold, Project.path("native-helpers/target/libanswers.so"));
    TestCluster.Builder builder =
        Placed.enforcedIn(TestCluster.verbs().unset("spark.shuffle.rdma.registerTimeout"));
    try (TestCluster cluster =
        new UnequalExecutors().start(0, preload, "").applyTo(builder, directory).start()) {
      cluster.counters();
      Files.createFile(hold);

      JavaPairRDD<Integer, byte[]> shuffled = JOB.writeOn(cluster.context(), "0");

      assertThat(cluster.counters())
          .containsEntry("outputs.late", (long) JOB.maps())
          .containsEntry("outputs.registered", 0L);
      long written = cluster.countersOf(() -> JOB.readOn(shuffled, "0")).get("bytes.local");
      Files.delete(hold);
      Poll.until(
          "it has caught up", () -> cluster.counters().get("outputs.registered") == JOB.maps());
      Map<String, Long> read = cluster.countersOf(() -> JOB.readOn(shuffled, "1"));
      assertThat(written).isPositive();
      assertThat(read).containsEntry("bytes.direct", written).containsEntry("bytes.verbs", written);
      assertThat(cluster.counters().get("registering.micros")).isGreaterThan(1_000_000);
      assertThat(cluster.counters()).containsEntry("unexpectedErrors", 0L);
    }
  }
}
