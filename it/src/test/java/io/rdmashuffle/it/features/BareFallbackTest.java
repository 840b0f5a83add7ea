package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@link BareBlocksTest}'s damage, with default settings on a host that has no device. */
@Tag(Tags.CLUSTER)
class BareFallbackTest {
  @Test
  void truncatedOutputIsAFetchFailure() {
    try (TestCluster cluster = Truncation.unguarded(NoDeviceTest.defaults()).start()) {
      Truncation.assertIsAFetchFailure(Route.remote(cluster.context()), 20, "fallback");
      Truncation.assertIsAFetchFailure(Route.local(cluster.context()), 20, "local");
    }
  }
}
