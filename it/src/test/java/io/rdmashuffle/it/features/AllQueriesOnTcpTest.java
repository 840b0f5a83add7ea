package io.rdmashuffle.it.features;

import io.rdmashuffle.it.jobs.Tpch;
import io.rdmashuffle.testing.Tags;
import org.junit.jupiter.api.Tag;

@Tag(Tags.FULL)
class AllQueriesOnTcpTest extends WorkloadContract {
  AllQueriesOnTcpTest() {
    super("tcp", Tpch.ALL_QUERIES);
  }
}
