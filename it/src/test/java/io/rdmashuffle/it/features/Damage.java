package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.Collections;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.collection.JavaConverters;

/** Changes one byte of a shuffle's only block on its owner's disk, and has it read. */
enum Damage {
  READ_BY_ITS_OWNER,
  READ_BY_A_PEER;

  static final Pairs ONE_BLOCK = new Pairs(1, 1, 20, 1000, 1);

  /** The cluster must allow a stage only one attempt. A second job then runs the map again. */
  void assertIsReported(TestCluster cluster, String... expected) {
    JavaSparkContext context = cluster.context();
    JavaPairRDD<Long, byte[]> shuffled = ONE_BLOCK.written(context);
    int shuffleId = Pairs.dependencyOf(shuffled).shuffleId();
    Map<String, Boolean> owns = Executors.onEach(context, () -> flipAByte(shuffleId));
    assertThat(owns.values()).containsExactlyInAnyOrder(true, false);
    String reader =
        owns.keySet().stream()
            .filter(id -> owns.get(id) == (this == READ_BY_ITS_OWNER))
            .findAny()
            .orElseThrow();

    // Two tasks go to the two idle executors, and only the chosen one looks at its rows.
    JavaRDD<long[]> digests =
        shuffled
            .map(Pairs::hash)
            .union(shuffled.map(Pairs::hash))
            .mapPartitions(
                rows ->
                    SparkEnv.get().executorId().equals(reader)
                        ? Pairs.digest(rows, Damage::refuse)
                        : Collections.emptyIterator());
    assertThatThrownBy(digests::collect)
        .isInstanceOf(SparkException.class)
        .hasMessageContaining("FetchFailedException")
        .hasMessageContainingAll(expected);

    Checks.likeStock(context, ONE_BLOCK, () -> Pairs.answer(shuffled));
  }

  private static long refuse(long row) {
    throw new IllegalStateException("A row of the damaged block reached the task");
  }

  static boolean flipAByte(int shuffleId) throws IOException {
    var blocks = SparkEnv.get().blockManager().diskBlockManager().getAllFiles();
    for (File file : JavaConverters.seqAsJavaList(blocks)) {
      if (file.getName().matches("shuffle_" + shuffleId + "_.*\\.data")) {
        try (RandomAccessFile data = new RandomAccessFile(file, "rw")) {
          data.seek(data.length() / 2);
          int was = data.read();
          data.seek(data.length() / 2);
          data.write(was ^ 1);
          return true;
        }
      }
    }
    return false;
  }
}
