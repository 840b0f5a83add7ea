package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class ManyPartitionsTest {
  private static final Pairs SHAPE = new Pairs(2, 25_000, 60_000, 8, 1);

  @Test
  void ourWriterTakesThemOffTheHeapAndEncrypted() {
    try (TestCluster cluster =
        Checks.tcp()
            .coresPerExecutor(1)
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.memory.offHeap.enabled", "true")
            .set("spark.memory.offHeap.size", "32m")
            .set("spark.io.encryption.enabled", "true")
            .start()) {
      Map<String, Long> grown =
          cluster.countersOf(
              () -> assertThat(answer(cluster.context())).isEqualTo(SHAPE.answerWithoutSpark()));

      assertThat(grown).containsEntry("outputs.ownWriter", 2L);
      Checks.assertDirect(grown, "tcp");
    }
  }

  /** In a few tasks, since one for each partition would take minutes. */
  private static String answer(JavaSparkContext context) {
    JavaPairRDD<Long, byte[]> shuffled = SHAPE.shuffled(context);
    return Pairs.sum(Pairs.digests(shuffled).coalesce(8));
  }
}
