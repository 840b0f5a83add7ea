package io.rdmashuffle.it.features;

import static io.rdmashuffle.it.features.LocalJobs.FORCE_SPILL;
import static io.rdmashuffle.it.features.LocalJobs.add;
import static io.rdmashuffle.it.features.LocalJobs.addAll;
import static io.rdmashuffle.it.features.LocalJobs.assertLikeStock;
import static io.rdmashuffle.it.features.LocalJobs.files;
import static io.rdmashuffle.it.features.LocalJobs.input;
import static io.rdmashuffle.it.features.LocalJobs.run;
import static io.rdmashuffle.it.features.LocalJobs.text;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.features.LocalJobs.KeyOfRow;
import io.rdmashuffle.it.jobs.Seeded;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Jobs that combine by key give stock Spark's results. */
@Tag(Tags.CLUSTER)
class CombinerTest {
  /** How often the job's three functions have been called. */
  private static final AtomicInteger[] CALLS =
      Stream.generate(AtomicInteger::new).limit(3).toArray(AtomicInteger[]::new);

  enum Keys {
    LONGS(row -> Seeded.scramble(row % 3000)),
    STRINGS(row -> "key " + row % 3000),
    WITH_NULL(row -> row % 5 == 0 ? null : row % 700 - 350),
    TUPLES(row -> new Tuple2<>(row % 40, "part " + row % 7)),
    /** Fifty strings for each hash code. */
    COLLIDING(
        row ->
            row % 7 + Integer.toBinaryString(64 + row % 50).replace("0", "Aa").replace("1", "BB")),
    /** Spark's map side takes these for equal, and its reduce side does not. */
    MIXED_NUMBERS(
        row -> List.<Object>of(row % 9, (long) (row % 9), (short) (row % 9)).get(row / 2500)),
    /**
     * No NaN is equal on the map side, and both zeroes are. On the reduce side it is the reverse.
     */
    DOUBLES(row -> new double[] {Double.NaN, 0.0, -0.0, 1.5}[row / 500 % 4]);

    @SuppressWarnings("ImmutableEnumChecker")
    final KeyOfRow ofRow;

    Keys(KeyOfRow ofRow) {
      this.ofRow = ofRow;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"KryoSerializer", "JavaSerializer"})
  void givesSparksResultsInSparksOrderWithTheSameCalls(String serializer) {
    assertLikeStock(
        Map.of("spark.serializer", "org.apache.spark.serializer." + serializer),
        context -> {
          List<Object> seen = new ArrayList<>();
          for (Keys keys : Keys.values()) {
            for (List<String> result : everyOperator(context, keys)) {
              // Where a map has keys of one hash code, Spark writes them in its table's order.
              seen.add(
                  keys.compareTo(Keys.TUPLES) < 0 ? result : result.stream().sorted().toList());
            }
            seen.add(Stream.of(CALLS).map(calls -> calls.getAndSet(0)).toList());
          }
          return seen;
        });
  }

  /** Spark must not spill here, since it then gives some keys twice if one is null. */
  @ParameterizedTest
  @CsvSource({"KryoSerializer, false", "KryoSerializer, true", "JavaSerializer, true"})
  void spillsChangeNoResult(String serializer, String encrypted) {
    Map<String, String> spilling =
        Map.of(
            "spark.serializer",
            "org.apache.spark.serializer." + serializer,
            "spark.io.encryption.enabled",
            encrypted,
            "spark.shuffle.spill.batchSize",
            "70",
            FORCE_SPILL,
            "200");
    List<Object> ours =
        run(true, spilling, context -> sumsAndGroups(context, "ShuffleMapTask", "ResultTask"));
    assertThat(ours).isEqualTo(run(false, Map.of(), CombinerTest::sumsAndGroups));
  }

  private static List<Object> sumsAndGroups(JavaSparkContext context, String... spillingTasks) {
    try (TaskLog log = new TaskLog(context)) {
      List<Object> seen = new ArrayList<>();
      for (Keys keys : Keys.values()) {
        JavaPairRDD<Object, Integer> input = input(context, keys.ofRow, 7500, 3);
        // As in Spark, a spill on the map side keeps the two zeroes apart: their hash codes differ.
        if (keys != Keys.DOUBLES) {
          seen.add(text(input.reduceByKey(Integer::sum, 2)).stream().sorted().toList());
        }
        seen.add(
            text(input.groupByKey(2).mapValues(CombinerTest::sortedList)).stream()
                .sorted()
                .toList());
      }
      assertThat(
              log.tasks()
                  .filter(task -> task.taskMetrics().diskBytesSpilled() > 0)
                  .map(task -> task.taskType())
                  .distinct())
          .containsExactlyInAnyOrder(spillingTasks);
      seen.add(
          log.tasks()
              .map(task -> task.taskMetrics().shuffleWriteMetrics().recordsWritten())
              .toList());
      return seen;
    }
  }

  @Test
  void writesTheVeryBytesThatSparkWould() {
    assertLikeStock(
        Map.of(),
        context -> {
          input(context, row -> (long) row * 7919 % 50_021, 120_000, 1)
              .reduceByKey(Integer::sum, 5)
              .count();
          return files(context)
              .filter(file -> file.getName().startsWith("shuffle_0_0_0."))
              .sorted(Comparator.comparing(File::getName))
              .map(file -> file.getName() + " " + crcOf(file))
              .toList();
        });
  }

  private static List<List<String>> everyOperator(JavaSparkContext context, Keys keys) {
    JavaPairRDD<Object, Integer> input = input(context, keys.ofRow, 7500, 3);
    // The order of merges must be Spark's too, except among one map's NaNs, which share a hash
    // code.
    int factor = keys == Keys.DOUBLES ? 1 : 31;
    return List.of(
        text(input.reduceByKey((left, right) -> factor * left + right, 3)),
        text(
            input
                .groupByKey(2)
                .mapValues(
                    values -> List.of(values.iterator().next(), sortedList(values).hashCode()))),
        text(input.mapValues(CombinerTest::nothing).reduceByKey((left, right) -> left, 1)),
        text(
            input
                .combineByKey(
                    row -> counted(0, new ArrayList<>(List.of(row))),
                    (rows, row) -> counted(1, add(rows, row)),
                    (left, right) -> counted(2, addAll(left, right)),
                    4)
                .mapValues(
                    rows -> rows.stream().reduce(0, (left, right) -> factor * left + right))));
  }

  private static String nothing(int row) {
    return null;
  }

  private static <T> T counted(int function, T result) {
    CALLS[function].incrementAndGet();
    return result;
  }

  private static List<Integer> sortedList(Iterable<Integer> values) {
    List<Integer> list = new ArrayList<>();
    values.forEach(list::add);
    list.sort(null);
    return list;
  }

  private static long crcOf(File file) {
    try {
      return FileUtils.checksumCRC32(file);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }
}
