package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The jobs that it/checks/full/spark-versions runs on each Spark, with the same binaries. Plain
 * it/verify runs {@link #onTcp} on the newest.
 */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class SparkVersionTest {
  @Test
  void onTcp() {
    assertOurPathIsTaken("tcp");
  }

  @Test
  @RequiresRdma
  void onVerbs() {
    assertOurPathIsTaken("verbs");
  }

  private static void assertOurPathIsTaken(String transport) {
    Stock.prepare(Checks.COMMON_JOBS, Rewrites.AFTER);
    try (TestCluster cluster = Checks.cluster(transport).start()) {
      Checks.assertCommonJobsAreDirect(cluster, transport);
      // A fetch failure is built from Spark's internals too.
      Rewrites.FILES_ONLY.assertNewBytesAreRead(cluster.context(), transport);
    }
  }
}
