package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With codecs that the plugin knows by name, and so treats differently from a user's own. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class OddSerializerTest {
  @ParameterizedTest
  @CsvSource({"lz4, false", "zstd, true"})
  void habitsThatStockSparkAllowsWork(String codec, boolean hasMark) {
    try (TestCluster cluster =
        Placed.enforcedIn(Checks.tcp()).set("spark.io.compression.codec", codec).start()) {
      for (Route route : List.of(Route.local(cluster.context()), Route.remote(cluster.context()))) {
        OddSerializer.assertEndMarkersWork(route);
        if (hasMark) {
          OddSerializer.assertMarksWork(route);
        }
      }
      Checks.assertCarried(cluster.counters(), "tcp");
    }
  }
}
