package org.apache.spark.shuffle.rdma.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ManagerKind;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransportConditionsTest {
  private static final String OTHER = "com.example.NativeShuffleManager";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.network.crypto.enabled",
        "spark.authenticate.enableSaslEncryption",
        "spark.ssl.rpc.enabled"
      })
  void networkEncryptionNeedsFilesThatAreKnownToBeEncrypted(String key) {
    for (String known : new String[] {"sort", ManagerKind.OUR_CLASS}) {
      assertThat(why(key, " TRUE ", known, true)).isNull();
      assertThat(why(key, " TRUE ", known, false))
          .contains(key, "Set spark.io.encryption.enabled=true");
    }
    for (boolean encryptsFiles : new boolean[] {true, false}) {
      assertThat(why(key, "true", OTHER, encryptsFiles))
          .contains(key, "may write them unencrypted")
          .doesNotContain("Set spark.io.encryption");
      assertThat(why(key, "false", OTHER, encryptsFiles)).isNull();
    }
  }

  private static String why(String key, String value, String manager, boolean encryptsFiles) {
    SparkConf conf =
        new SparkConf(false)
            .set(key, value)
            .set(ManagerKind.KEY, manager)
            .set("spark.io.encryption.enabled", String.valueOf(encryptsFiles));
    return TransportConditions.whyBytesWouldBeExposed(
        new SparkSettings(conf), new ShuffleFormat(conf));
  }
}
