package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Where only Spark's reader can be trusted with the files, it runs, and each executor says why. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class UnsupportedFilesTest {
  @BeforeAll
  static void askStockSpark() {
    Stock.prepare(Pairs.SMALL);
  }

  @Test
  void underAnotherStorage() {
    assertSparksReaderRuns(
        Checks.tcp().set("spark.shuffle.sort.io.plugin.class", OtherStorage.class.getName()),
        "keeps shuffle files its own way");
  }

  @Test
  void whereOutputsWithRepeatedIdsMayMigrate() {
    assertSparksReaderRuns(
        Checks.tcp()
            .set("spark.shuffle.useOldFetchProtocol", "true")
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.shuffleBlocks.enabled", "true"),
        "Shuffle blocks may migrate");
  }

  private static void assertSparksReaderRuns(TestCluster.Builder builder, String reason) {
    try (TestCluster cluster = builder.set("spark.shuffle.rdma.fallback.enabled", "true").start()) {
      Checks.assertFellBack(Checks.likeStock(cluster, Pairs.SMALL), "unsupported");
      assertThat(cluster.executorLogs().values())
          .hasSize(2)
          .allSatisfy(
              log ->
                  assertThat(Checks.pluginWarnings(log))
                      .singleElement()
                      .asString()
                      .contains(reason));
    }
  }

  public static final class OtherStorage extends LocalDiskShuffleDataIO {
    public OtherStorage(SparkConf conf) {
      super(conf);
    }
  }
}
