package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.ShuffleService;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import scala.Option;
import scala.collection.JavaConverters;

@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class PushBasedTest {
  @Test
  void mergedShuffleGoesToSparksReader() throws IOException {
    Stock.prepare(Pairs.SMALL);
    try (ShuffleService service = new ShuffleService();
        TestCluster cluster =
            Checks.tcp()
                .setAll(service.settings())
                // Otherwise Spark pushes only on YARN.
                .set("spark.testing", "true")
                .set("spark.shuffle.push.enabled", "true")
                .set("spark.shuffle.push.minShuffleSizeToWait", "0")
                .set("spark.shuffle.push.finalize.timeout", "3s")
                .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
                .start();
        TaskLog log = new TaskLog(cluster.context())) {
      JavaPairRDD<Long, byte[]> shuffled = Pairs.SMALL.shuffled(cluster.context());
      // Only YARN's scheduler picks mergers. Executors know this host by its name, so its
      // address is remote to them.
      BlockManagerId merger =
          BlockManagerId.apply("shuffle-push-merger", "127.0.0.1", service.port(), Option.empty());
      Pairs.dependencyOf(shuffled)
          .setMergerLocs(JavaConverters.asScalaBuffer(List.of(merger)).toList());

      Map<String, Long> grown =
          Checks.likeStock(cluster.context(), Pairs.SMALL, () -> Pairs.answer(shuffled));

      assertThat(grown.get("fallbacks.unsupported")).isPositive();
      // Blocks that were not merged in time still go direct.
      assertThat(grown.get("bytes.fallback"))
          .isPositive()
          .isEqualTo(log.read(ShuffleReadMetrics::remoteBytesRead) - grown.get("bytes.direct"));
      assertThat(log.read(ShuffleReadMetrics::remoteMergedBlocksFetched)).isPositive();
    }
  }
}
