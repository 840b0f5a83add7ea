package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no codec and no checksum, nothing stands between the plugin's bytes and a serializer. */
@Tag(Tags.CLUSTER)
class BareBlocksTest {
  private static TestCluster cluster;

  @BeforeAll
  static void startCluster() {
    cluster =
        Truncation.unguarded(Checks.tcp()).set("spark.shuffle.rdma.maxPinnedBytes", "12m").start();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @ParameterizedTest
  @CsvSource({
    "local, 0, 20",
    "local, 0, 1000",
    "direct, 1, 20",
    "direct, 1, 1000",
    "staged, 1, 13000"
  })
  void truncatedOutputIsAFetchFailure(String path, String reader, int blockKilobytes) {
    Truncation.assertIsAFetchFailure(
        new Route(cluster.context(), "0", reader), blockKilobytes, path);
  }

  @Test
  void endMarkerEndsOnlyItsOwnBlock() {
    OddSerializer.assertEndMarkersWork(Route.local(cluster.context()));
    OddSerializer.assertEndMarkersWork(Route.remote(cluster.context()));
  }

  /** Stock Spark's stream of an uncompressed local block has no mark. */
  @Test
  void serializerMayMarkAndResetARemoteBlock() {
    OddSerializer.assertMarksWork(Route.remote(cluster.context()));
  }
}
