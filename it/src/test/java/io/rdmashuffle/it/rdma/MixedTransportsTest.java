package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cluster in which one executor has no device, with the fallback off. */
@RequiresRdma
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class MixedTransportsTest {
  private static final List<String> EXECUTORS = List.of("0", "1", "2");

  /** The pin budget is zero on executor 1, so its blocks are staged on either transport. */
  @Test
  void eachPairUsesTheBestTransportThatBothHave(@TempDir Path directory) throws IOException {
    Guest.here();
    UnequalExecutors executors =
        new UnequalExecutors()
            .start(1, "", "-Dspark.shuffle.rdma.maxPinnedBytes=0")
            .start(2, UnequalExecutors.WITHOUT_DEVICES, "");
    TestCluster.Builder builder = TestCluster.over("verbs,tcp").executors(3);
    try (TestCluster cluster = executors.applyTo(builder, directory).start()) {
      Map<String, Map<String, Long>> before = cluster.countersByExecutor();
      for (String owner : EXECUTORS) {
        new Blobs(3, 3, 4, 16 << 10).runFrom(cluster.context(), owner);
        Map<String, Map<String, Long>> after = cluster.countersByExecutor();
        for (String reducer : EXECUTORS) {
          long remote = reducer.equals(owner) ? 0 : 1;
          boolean tcp = owner.equals("2") || reducer.equals("2");
          assertThat(Executors.growth(before.get(reducer), after.get(reducer)))
              .as("executor %s reading from %s", reducer, owner)
              .containsEntry("blocks.tcp", tcp ? remote : 0)
              .containsEntry("blocks.verbs", tcp ? 0 : remote)
              .containsEntry(owner.equals("1") ? "blocks.staged" : "blocks.direct", remote);
        }
        before = after;
      }
      assertThat(cluster.counters()).containsEntry("unexpectedErrors", 0L);
      assertThat(cluster.executorLogs().get("2")).containsOnlyOnce("no RDMA device");
    }
  }
}
