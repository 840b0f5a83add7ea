package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class HugeBlockTest {
  /** One map writes two blocks of 2,100 MiB, so the second one ends beyond 4 GiB. */
  private static final Pairs HUGE = new Pairs(1, 2, 4200, 1 << 20, 1);

  /** The writer's file for each block, the output, and the reducer's copies. */
  private static final long DISK_BYTES = 14L << 30;

  @Test
  void blocksOver2GibInAFileOver4GibArriveWhole(@TempDir Path scratch) {
    assertThat(scratch.toFile().getUsableSpace()).as("free disk").isGreaterThan(DISK_BYTES);
    try (TestCluster cluster =
        Checks.tcp()
            .set("spark.local.dir", scratch.toString())
            .set("spark.shuffle.compress", "false")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.kryo.referenceTracking", "false")
            .unset("spark.executor.extraJavaOptions")
            .start()) {
      JavaRDD<Long> input = HUGE.input(cluster.context()).map(Pairs::hash);
      String twice = answer(input.union(input));

      // Each executor reads both blocks: the owner from its disk, and the other over the network.
      JavaRDD<Long> all = HUGE.shuffled(cluster.context()).map(Pairs::hash).coalesce(1);
      assertThat(answer(all.union(all))).startsWith("8400 rows").isEqualTo(twice);

      Map<String, Long> counters = cluster.counters();
      Checks.assertDirect(counters, "tcp");
      assertThat(counters).containsEntry("blocks.direct", 2L).containsEntry("blocks.local", 2L);
      assertThat(counters.get("bytes.direct"))
          .isGreaterThan(4200L << 20)
          .isEqualTo(counters.get("bytes.spilled"));
    }
  }

  private static String answer(JavaRDD<Long> hashes) {
    return Pairs.sum(hashes.mapPartitions(rows -> Pairs.digest(rows, hash -> hash)));
  }
}
