package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
class EncryptionTest {
  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Checks.COMMON_JOBS);
  }

  @Test
  void encryptedNetworkWithClearFilesTakesSparksTransferAndSaysWhy() {
    try (TestCluster cluster =
        encryptedNetwork().set("spark.shuffle.rdma.fallback.enabled", "true").start()) {
      Checks.assertFellBack(Checks.likeStock(cluster, Pairs.SMALL), "encryption");

      for (String log : cluster.executorLogs().values()) {
        assertThat(Checks.pluginWarnings(log))
            .singleElement()
            .asString()
            .contains("spark.network.crypto.enabled is on", "Set spark.io.encryption.enabled=true");
      }
    }
  }

  @Test
  void encryptedFilesTakeOurPath() {
    try (TestCluster cluster =
        encryptedNetwork().set("spark.io.encryption.enabled", "true").start()) {
      Checks.assertCommonJobsAreDirect(cluster, "tcp");
    }
  }

  @Test
  void anotherManagersFilesAreNotTakenToBeEncrypted() {
    try (TestCluster cluster =
        Checks.asPlugin(encryptedNetwork())
            .set("spark.shuffle.manager", Unknown.class.getName())
            .set("spark.io.encryption.enabled", "true")
            .set("spark.shuffle.rdma.fallback.enabled", "true")
            .start()) {
      Checks.assertFellBack(Checks.likeStock(cluster, Pairs.SMALL), "encryption");

      for (String log : cluster.executorLogs().values()) {
        assertThat(log).doesNotContain(" listens on ");
        assertThat(Checks.pluginWarnings(log))
            .singleElement()
            .asString()
            .contains("spark.network.crypto.enabled is on", "may write them unencrypted");
      }
    }
  }

  /** The plugin cannot tell that this one keeps Spark's writers. */
  public static final class Unknown extends SortShuffleManager {
    public Unknown(SparkConf conf) {
      super(conf);
    }
  }

  private static TestCluster.Builder encryptedNetwork() {
    return Checks.tcp()
        .set("spark.authenticate", "true")
        .set("spark.authenticate.secret", "only for this test")
        .set("spark.network.crypto.enabled", "true");
  }
}
