package io.rdmashuffle.it.features;

import static io.rdmashuffle.it.features.LocalJobs.assertLikeStock;
import static io.rdmashuffle.it.features.LocalJobs.input;
import static io.rdmashuffle.it.features.LocalJobs.run;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Seeded;
import io.rdmashuffle.testing.Tags;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the combiner charges, spills and keeps alive, beside stock Spark. */
@Tag(Tags.CLUSTER)
class CombinerMemoryTest {
  private static final List<WeakReference<byte[]>> WATCHED = new ArrayList<>();
  private static volatile Iterator<?> kept;

  /** Small values, values that make combiners grow, and values that all share a large object. */
  @ParameterizedTest
  @CsvSource({"300000, 300000, 0", "60000, 20000, 400", "40000, 40000, -1"})
  void takesNoMoreMemoryAndSpillsNoMoreThanSpark(int rows, int keys, int valueBytes) {
    Function<JavaSparkContext, List<TaskMetrics>> job =
        context -> {
          try (TaskLog log = new TaskLog(context)) {
            long count =
                input(context, row -> (long) (row % keys), rows, 1)
                    .mapValues(
                        row -> valueBytes < 0 ? Shared.OBJECT : Seeded.bytes(row, valueBytes))
                    .aggregateByKey(new ArrayList<Object>(), 1, LocalJobs::add, LocalJobs::addAll)
                    .count();
            assertThat(count).isEqualTo(keys);
            return log.tasks().map(task -> task.taskMetrics()).toList();
          }
        };
    Map<String, String> tight = Map.of("spark.testing.memory", "20000000");
    List<TaskMetrics> stock = run(false, tight, job);
    List<TaskMetrics> ours = run(true, tight, job);
    for (int side = 0; side < 2; side++) {
      TaskMetrics mine = ours.get(side);
      TaskMetrics theirs = stock.get(side);
      assertThat(mine.diskBytesSpilled() > 0).isEqualTo(valueBytes >= 0);
      // Both sides estimate from samples, and the last run stays in memory.
      assertThat(mine.peakExecutionMemory())
          .isPositive()
          .isLessThan(theirs.peakExecutionMemory() * 5 / 4);
      assertThat(mine.diskBytesSpilled()).isLessThanOrEqualTo(theirs.diskBytesSpilled() * 5 / 4);
    }
  }

  @Test
  void aLoneLargeRecordShowsInThePeakOnlyWhereItDoesInSparks() {
    assertLikeStock(
        Map.of(),
        context -> {
          try (TaskLog log = new TaskLog(context)) {
            JavaPairRDD<Object, Object> one =
                input(context, row -> row, 1, 1).mapValues(row -> Shared.OBJECT);
            one.groupByKey(1).count();
            one.reduceByKey((left, right) -> left, 1).count();
            return log.tasks()
                .map(task -> task.taskMetrics().peakExecutionMemory() > 1 << 20)
                .toList();
          }
        });
  }

  @Test
  void aTaskReportsAPeakForFewRecordsAndNoneForNoneAsOnSpark() {
    assertLikeStock(
        Map.of(),
        context -> {
          try (TaskLog log = new TaskLog(context)) {
            for (int rows : List.of(0, 1, 3)) {
              input(context, row -> row, rows, 1).reduceByKey((left, right) -> left, 1).count();
            }
            return log.tasks().map(task -> task.taskMetrics().peakExecutionMemory() > 0).toList();
          }
        });
  }

  enum Shared {
    OBJECT;

    @SuppressWarnings({"ImmutableEnumChecker", "UnusedVariable"})
    private final long[] entries = new long[1 << 17];
  }

  /** Scala 2.12's {@code toSeq} is lazy, and a task's result is serialized after it has ended. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aResultInMemoryCanBeReadAfterItsTask(boolean sorts) {
    assertLikeStock(
        Map.of(),
        context -> {
          JavaPairRDD<Object, Integer> input = input(context, row -> row % 50, 200, 1);
          (sorts ? input.sortByKey(true, 1) : input.reduceByKey(Integer::sum, 1))
              .foreachPartition(records -> kept = records);
          List<Object> rest = new ArrayList<>();
          kept.forEachRemaining(rest::add);
          assertThat(rest).hasSize(sorts ? 200 : 50);
          return rest;
        });
  }

  @Test
  void aTaskDoesNotHoldTheResultsThatItHasAbandoned() {
    assertLikeStock(
        Map.of(),
        context ->
            input(context, row -> row, 400, 1)
                .combineByKey(
                    CombinerMemoryTest::watched,
                    (old, row) -> old,
                    (old, other) -> old,
                    new HashPartitioner(4),
                    false,
                    null)
                .mapPartitions(records -> List.of(records.next()._1()).iterator())
                .coalesce(1)
                .filter(key -> fewAreWatched())
                .count());
  }

  private static byte[] watched(int row) {
    byte[] combiner = new byte[1];
    WATCHED.add(new WeakReference<>(combiner));
    return combiner;
  }

  /** Each partition has a hundred combiners, and the task may still be at the one before. */
  private static boolean fewAreWatched() {
    System.gc();
    assertThat(WATCHED)
        .isNotEmpty()
        .filteredOn(combiner -> !combiner.refersTo(null))
        .hasSizeLessThanOrEqualTo(200);
    return true;
  }
}
