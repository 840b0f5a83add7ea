package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Without a codec nothing but Spark's stored checksums can tell that a byte is wrong. */
@Tag(Tags.CLUSTER)
class UncompressedTest {
  private static TestCluster cluster;

  @BeforeAll
  static void startCluster() {
    Stock.prepare(Checks.COMMON_JOBS, Damage.ONE_BLOCK);
    cluster =
        Checks.tcp()
            .set("spark.shuffle.compress", "false")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .start();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @Test
  void readsDirect() {
    Checks.assertCommonJobsAreDirect(cluster, "tcp");
  }

  @Test
  void flippedByteInARemoteBlockIsReportedAndNeverReturned() {
    Damage.READ_BY_A_PEER.assertIsReported(cluster, "differed from Spark's checksum twice");
  }

  @Test
  void flippedByteInALocalBlockIsReportedAndNeverReturned() {
    Damage.READ_BY_ITS_OWNER.assertIsReported(cluster, "checksum on this host's disk");
  }
}
