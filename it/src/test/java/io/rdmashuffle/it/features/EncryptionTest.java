package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Tags;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag(Tags.CLUSTER)
class EncryptionTest {
  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Checks.COMMON_JOBS);
  }

  @Test
  void encryptedNetworkWithClearFilesTakesSparksTransferAndSaysWhy() {
    assertTakesSparksTransfer(encryptedNetwork(), "spark.network.crypto.enabled");
  }

  @Test
  @Tag(Tags.FULL)
  void soDoesSaslEncryption() {
    assertTakesSparksTransfer(
        encryptedNetwork().unset("spark.network.crypto.enabled"),
        "spark.authenticate.enableSaslEncryption");
  }

  /** Spark 3.5 ignores these settings, so it/checks/full/spark-versions runs this on Spark 4. */
  @Test
  @Tag(Tags.FULL)
  void soDoesTls(@TempDir Path directory) {
    String store = directory.resolve("store.p12").toString();
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    String options = "-genkeypair -keyalg RSA -dname CN=localhost -storepass only-a-test -keystore";
    try (Child keys = Child.start("sh", "-c", "\"$0\" " + options + " \"$1\"", keytool, store)) {
      keys.awaitSuccess();
    }
    TestCluster.Builder tls =
        Checks.tcp()
            .set("spark.ssl.rpc.protocol", "TLSv1.3")
            .set("spark.ssl.rpc.keyPassword", "only-a-test");
    for (String kind : List.of("keyStore", "trustStore")) {
      tls.set("spark.ssl.rpc." + kind, store)
          .set("spark.ssl.rpc." + kind + "Password", "only-a-test");
    }

    assertTakesSparksTransfer(tls, "spark.ssl.rpc.enabled");
  }

  private static void assertTakesSparksTransfer(TestCluster.Builder builder, String key) {
    try (TestCluster cluster =
        builder.set(key, "true").set("spark.shuffle.rdma.fallback.enabled", "true").start()) {
      Checks.assertFellBack(Checks.likeStock(cluster, Pairs.SMALL), "encryption");

      for (String log : cluster.executorLogs().values()) {
        assertThat(Checks.pluginWarnings(log))
            .singleElement()
            .asString()
            .contains(key + " is on", "Set spark.io.encryption.enabled=true");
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
