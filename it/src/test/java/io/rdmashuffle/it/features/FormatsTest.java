package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The formats of shuffle files. Every other test uses lz4, and EncryptionTest has the cipher. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class FormatsTest {
  @ParameterizedTest
  @CsvSource({
    "spark.io.compression.codec, lzf",
    "spark.io.compression.codec, snappy",
    "spark.io.compression.codec, zstd",
    "spark.shuffle.useOldFetchProtocol, true"
  })
  void readsDirect(String setting, String value) {
    Stock.prepare(Checks.COMMON_JOBS, Rewrites.AFTER);
    try (TestCluster cluster = Checks.tcp().set(setting, value).start()) {
      Checks.assertCommonJobsAreDirect(cluster, "tcp");
      // Under the old protocol the new outputs have the ids of the old ones.
      Rewrites.UNREGISTERED.assertNewBytesAreRead(cluster.context(), "tcp");
    }
  }
}
