package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import scala.Option;

/**
 * Spark's batch fetch moves every partition between a batch's ends. So when the fallback takes over
 * the first and the last of three, it must not ask for a batch, or the middle one arrives twice.
 */
@Tag(Tags.CLUSTER)
class PartialFallbackTest {
  private static final Pairs THREE_BLOCKS = new Pairs(1, 3, 300, 100, 1);

  @Test
  void eachRowArrivesOnceWhenTheFallbackTakesOverPartOfABatch() {
    try (TestCluster cluster =
        Checks.tcp()
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.shuffle.rdma.fallback.enabled", "true")
            .start()) {
      JavaSparkContext context = cluster.context();
      ShuffleHandle handle = Pairs.dependencyOf(THREE_BLOCKS.written(context)).shuffleHandle();
      Map<String, String> indexes = Executors.onEach(context, () -> ownIndexOf(handle));
      String index = String.join("", indexes.values());

      // The owner caches an index that has only the middle block. Spark reads the mended file.
      byte[] sound =
          Executors.onEach(context, () -> spoilBothEnds(handle, index)).values().stream()
              .filter(bytes -> bytes.length > 0)
              .findAny()
              .orElseThrow();
      Executors.onEach(context, () -> keysAtThePeer(handle, 1, 2));
      Executors.onEach(context, () -> Files.write(Path.of(index), sound).toString());

      Map<String, Long> before = cluster.counters();
      List<Long> keys =
          Executors.onEach(context, () -> keysAtThePeer(handle, 0, 3)).values().stream()
              .flatMap(List::stream)
              .toList();
      Map<String, Long> grown = Executors.growth(before, cluster.counters());

      assertThat(keys)
          .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 300).boxed().toList());
      long[] offsets = new long[4];
      ByteBuffer.wrap(sound).asLongBuffer().get(offsets);
      long middleBytes = offsets[2] - offsets[1];
      assertThat(grown)
          .containsEntry("bytes.staged", middleBytes)
          .containsEntry("bytes.fallback", offsets[3] - middleBytes)
          .containsEntry("fallbacks.missing", 2L)
          .containsEntry("unexpectedErrors", 0L);
    }
  }

  /** The path of the index if this executor wrote the only map, and otherwise empty. */
  private static String ownIndexOf(ShuffleHandle handle) {
    File index = resolver().getIndexFile(handle.shuffleId(), 0, Option.empty());
    return index.exists() ? index.getPath() : "";
  }

  /** Puts the files back as a migration would, unknown to the plugin. Returns the sound index. */
  private static byte[] spoilBothEnds(ShuffleHandle handle, String index) throws IOException {
    if (ownIndexOf(handle).isEmpty()) {
      return new byte[0];
    }
    Path data = resolver().getDataFile(handle.shuffleId(), 0).toPath();
    byte[] blocks = Files.readAllBytes(data);
    byte[] sound = Files.readAllBytes(Path.of(index));
    SparkEnv.get().shuffleManager().unregisterShuffle(handle.shuffleId());
    Files.write(data, blocks);
    Files.write(
        Path.of(index), ByteBuffer.wrap(sound.clone()).putLong(0, -1).putLong(24, -1).array());
    return sound;
  }

  private static List<Long> keysAtThePeer(ShuffleHandle handle, int from, int until) {
    List<Long> keys = new ArrayList<>();
    if (ownIndexOf(handle).isEmpty()) {
      TaskContext task = TaskContext.get();
      task.getLocalProperties()
          .setProperty(SortShuffleManager.FETCH_SHUFFLE_BLOCKS_IN_BATCH_ENABLED_KEY(), "true");
      var rows =
          SparkEnv.get()
              .shuffleManager()
              .getReader(
                  handle,
                  0,
                  1,
                  from,
                  until,
                  task,
                  task.taskMetrics().createTempShuffleReadMetrics())
              .read();
      while (rows.hasNext()) {
        keys.add((Long) rows.next()._1());
      }
    }
    return keys;
  }

  private static IndexShuffleBlockResolver resolver() {
    return ((SortShuffleManager) SparkEnv.get().shuffleManager()).shuffleBlockResolver();
  }
}
