package io.rdmashuffle.it.features;

import io.rdmashuffle.it.jobs.Tpch;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.Tag;

@RequiresRdma
@Tag(Tags.FULL)
class WorkloadsOnVerbsTest extends WorkloadContract {
  WorkloadsOnVerbsTest() {
    super("verbs", Tpch.ALL_QUERIES);
  }
}
