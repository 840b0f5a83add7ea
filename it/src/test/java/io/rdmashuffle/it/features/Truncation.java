package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.serializer.KryoSerializer;

/** Cuts a map output short on its owner's disk, and has it read. */
final class Truncation {
  private Truncation() {}

  /** With no codec and no checksum, Kryo takes a short block for a whole one. */
  static TestCluster.Builder unguarded(TestCluster.Builder cluster) {
    return Placed.enforcedIn(cluster)
        .set("spark.serializer", KryoSerializer.class.getName())
        .set("spark.shuffle.compress", "false")
        .set("spark.shuffle.checksum.enabled", "false")
        .set("spark.shuffle.io.maxRetries", "0")
        .set("spark.stage.maxConsecutiveAttempts", "1");
  }

  /**
   * Tries a block that was read before it was cut, so that caches know it, and one that was not.
   */
  static void assertIsAFetchFailure(Route route, int blockKilobytes, String path) {
    Pairs oneBlock = new Pairs(1, 1, blockKilobytes, 1000, 1);
    JavaPairRDD<Long, byte[]> known = route.shuffled(oneBlock);
    Map<String, Long> grown =
        route.countersOf(
            () -> assertThat(route.answer(known)).isEqualTo(oneBlock.answerWithoutSpark()));
    assertThat(grown).containsEntry("blocks." + path, 1L);
    cutAndRead(route, known);

    cutAndRead(route, route.written(oneBlock));
    assertThat(route.counters()).containsEntry("unexpectedErrors", 0L);
    assertThat(Route.local(route.context()).counters()).containsEntry("unexpectedErrors", 0L);
  }

  private static void cutAndRead(Route route, JavaPairRDD<Long, byte[]> shuffled) {
    int shuffleId = Pairs.dependencyOf(shuffled).shuffleId();
    assertThat(Placed.call(route.context(), route.owner(), () -> cut(shuffleId))).isOne();
    assertThatThrownBy(() -> route.answer(shuffled)).hasMessageContaining("FetchFailedException");
  }

  private static int cut(int shuffleId) throws IOException {
    List<File> files =
        Usage.localFiles()
            .filter(file -> file.getName().matches("shuffle_" + shuffleId + "_.*\\.data"))
            .toList();
    for (File file : files) {
      try (RandomAccessFile data = new RandomAccessFile(file, "rw")) {
        data.setLength(data.length() * 3 / 5);
      }
    }
    return files.size();
  }
}
