package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.rdma.UnequalExecutors;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Under a low limit on descriptors, what the plugin keeps open leaves room for Spark's writer. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class OpenFilesTest {
  private static final int LIMIT = 1024;
  private static final int CORES = 5;

  @Test
  void writersMayTakeNineteenTwentiethsOfTheLimit(@TempDir Path scratch) throws IOException {
    try (TestCluster cluster =
        new UnequalExecutors()
            .start(0, "prlimit --nofile=" + LIMIT, "")
            .applyTo(Placed.enforcedIn(Checks.tcp()), scratch)
            .coresPerExecutor(CORES)
            .set("spark.task.maxFailures", "1")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .start()) {
      Route local = Route.local(cluster.context());
      int idle = Placed.call(cluster.context(), "0", () -> Usage.openDescriptors().length);

      // Reading these, here and from a peer, fills every cache of files.
      Pairs manyMaps = new Pairs(300, 2, 4, 100, 1);
      JavaPairRDD<Long, byte[]> first = local.shuffled(manyMaps);
      String expected = manyMaps.answerWithoutSpark();
      assertThat(local.answer(first)).isEqualTo(expected);
      assertThat(Route.remote(cluster.context()).answer(first)).isEqualTo(expected);

      // Spark's bypass writer holds a file for each partition.
      Pairs wide = new Pairs(CORES, (LIMIT * 19 / 20 - idle) / CORES, 400, 100, 2);
      Meeting allOpen =
          Meeting.of(
              CORES, () -> assertThat(Usage.openDescriptors()).hasSizeGreaterThan(LIMIT * 9 / 10));
      JavaPairRDD<Long, byte[]> second =
          wide.shuffle(
              Placed.on(wide.input(cluster.context()), "0").mapPartitionsToPair(allOpen::afterAll));
      assertThat(local.answer(second)).isEqualTo(wide.answerWithoutSpark());
      assertThat(local.answer(first)).isEqualTo(expected);
    }
  }
}
