package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import java.util.Map;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** Deletes a shuffle that reducers have read and cached, and has its maps write other bytes. */
enum Rewrites {
  /** As the cleaner does it: the driver forgets the shuffle too. */
  UNREGISTERED,
  /** On the executors alone: reducers find the blocks gone, and the maps run again. */
  FILES_ONLY;

  static final Pairs BEFORE = Pairs.SMALL;
  static final Pairs AFTER = BEFORE.withSeed(2);

  void assertNewBytesAreRead(JavaSparkContext context, String transport) {
    JavaPairRDD<Long, byte[]> shuffled = BEFORE.shuffled(context);
    Checks.assertDirect(Checks.likeStock(context, BEFORE, () -> Pairs.answer(shuffled)), transport);

    if (this == UNREGISTERED) {
      shuffled.rdd().cleanShuffleDependencies(true);
    } else {
      int shuffleId = Pairs.dependencyOf(shuffled).shuffleId();
      Executors.onEach(context, () -> SparkEnv.get().shuffleManager().unregisterShuffle(shuffleId));
    }
    context.setLocalProperty(Pairs.SEED_PROPERTY, Long.toString(AFTER.seed()));
    try (TaskLog log = new TaskLog(context)) {
      Map<String, Long> grown = Checks.likeStock(context, AFTER, () -> Pairs.answer(shuffled));
      Checks.assertDirect(grown, transport);
      assertThat(log.endedWith(FetchFailed.class) > 0).isEqualTo(this == FILES_ONLY);
    } finally {
      context.setLocalProperty(Pairs.SEED_PROPERTY, null);
    }
  }
}
