package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.Seeded;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.rdd.ShuffledRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Function1;
import scala.Function2;
import scala.Product2;
import scala.Tuple2;

/** Runs jobs that combine by key on stock Spark and with the plugin, in local mode. */
@Tag(Tags.CLUSTER)
class CombinerTest {
  private static final String FORCE_SPILL = "spark.shuffle.spill.numElementsForceSpillThreshold";

  /** How often the job's three functions have been called. */
  private static final AtomicInteger[] CALLS =
      Stream.generate(AtomicInteger::new).limit(3).toArray(AtomicInteger[]::new);

  private static final List<WeakReference<byte[]>> WATCHED = new ArrayList<>();
  private static volatile Iterator<?> kept;

  interface KeyOfRow extends IntFunction<Object>, Serializable {}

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
                    .aggregateByKey(
                        new ArrayList<Object>(), 1, CombinerTest::add, CombinerTest::addAll)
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
                    CombinerTest::watched,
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

  @Test
  void aKeyMayGoToSeveralPartitions() {
    assertLikeStock(
        Map.of(),
        context ->
            text(input(context, row -> "hot", 999, 1).reduceByKey(new InTurn(), Integer::sum)));
  }

  private static final class InTurn extends Partitioner {
    private int calls;

    @Override
    public int numPartitions() {
      return 4;
    }

    @Override
    public int getPartition(Object key) {
      return calls++ % 4;
    }
  }

  @Test
  void anAggregatorWithItsOwnWayIsAsked() {
    assertLikeStock(
        Map.of(),
        context -> {
          JavaPairRDD<Object, Integer> input = input(context, row -> row % 3, 30, 1);
          var shuffled =
              new ShuffledRDD<Object, Object, Object>(
                      JavaPairRDD.fromJavaRDD(
                              input.map(row -> new Tuple2<>(row._1(), (Object) row._2())))
                          .rdd(),
                      new HashPartitioner(1),
                      input.kClassTag(),
                      input.kClassTag(),
                      input.kClassTag())
                  .setAggregator(new CombinesNothing());
          assertThat(shuffled.count()).isEqualTo(30);
          return true;
        });
  }

  private static final class CombinesNothing extends Aggregator<Object, Object, Object> {
    CombinesNothing() {
      super(
          (Function1<Object, Object> & Serializable) value -> value,
          (Function2<Object, Object, Object> & Serializable) (left, right) -> left,
          (Function2<Object, Object, Object> & Serializable) (left, right) -> left);
    }

    @Override
    @SuppressWarnings("unchecked")
    public scala.collection.Iterator<Tuple2<Object, Object>> combineValuesByKey(
        scala.collection.Iterator<? extends Product2<Object, Object>> records, TaskContext task) {
      return (scala.collection.Iterator<Tuple2<Object, Object>>) records;
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theSwitchDecidesWhoCallsTheFunctionsOnBothSides(boolean enabled) {
    run(
        true,
        Map.of("spark.shuffle.rdma.combiner.enabled", String.valueOf(enabled)),
        context -> {
          List<String> callers =
              input(context, row -> 1, 4, 2)
                  .mapValues(row -> "")
                  .reduceByKey((left, right) -> left + right + isCalledByOurs() + " ", 1)
                  .values()
                  .collect();
          assertThat(callers).containsExactly((enabled + " ").repeat(3));
          assertThat(Executors.counters(context))
              .containsEntry("outputs.ownWriter", enabled ? 2L : 0L)
              .containsEntry("sparkWriter.combines", enabled ? 0L : 2L);
          return true;
        });
  }

  private static boolean isCalledByOurs() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> frame.getClassName().contains(".rdma.combine.")));
  }

  /** The function fails while a table fills, or while the spills of either side are merged. */
  @ParameterizedTest
  @CsvSource({"1, 1, 300", "1, 500, 300", "4, 500, 2100"})
  void aFailingFunctionGivesItsOwnErrorAndLeavesNothing(int maps, int keys, int failingCall) {
    CALLS[0].set(0);
    run(
        true,
        Map.of(FORCE_SPILL, "100", "spark.shuffle.spill.initialMemoryThreshold", "1000"),
        context -> {
          JavaPairRDD<Object, Integer> sums =
              input(context, row -> row % keys, 1000 * maps, maps)
                  .reduceByKey(
                      (left, right) -> {
                        if (CALLS[0].incrementAndGet() == failingCall) {
                          throw new IOException("the job's own");
                        }
                        return left;
                      },
                      1);
          assertThatThrownBy(sums::count)
              .hasCauseInstanceOf(IOException.class)
              .hasMessageContaining("the job's own");
          return true;
        });
    CALLS[0].set(0);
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

  private static <T> ArrayList<T> add(ArrayList<T> list, T more) {
    list.add(more);
    return list;
  }

  private static <T> ArrayList<T> addAll(ArrayList<T> list, ArrayList<T> more) {
    list.addAll(more);
    return list;
  }

  private static List<Integer> sortedList(Iterable<Integer> values) {
    List<Integer> list = new ArrayList<>();
    values.forEach(list::add);
    list.sort(null);
    return list;
  }

  private static List<String> text(JavaPairRDD<Object, ?> pairs) {
    return List.copyOf(
        pairs
            .map(pair -> (pair._1() == null ? "" : pair._1().getClass().getSimpleName()) + pair)
            .collect());
  }

  private static JavaPairRDD<Object, Integer> input(
      JavaSparkContext context, KeyOfRow keys, int rows, int maps) {
    return context
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMap(map -> IntStream.range(rows / maps * map, rows / maps * (map + 1)).iterator())
        .mapToPair(row -> new Tuple2<>(keys.apply(row), row));
  }

  private static void assertLikeStock(
      Map<String, String> settings, Function<JavaSparkContext, ?> job) {
    Object stock = run(false, settings, job);
    Object ours =
        run(
            true,
            settings,
            context -> {
              Object result = job.apply(context);
              assertThat(Executors.counters(context)).containsEntry("sparkWriter.combines", 0L);
              return result;
            });
    assertThat(ours).isEqualTo(stock);
  }

  private static <T> T run(
      boolean plugin, Map<String, String> settings, Function<JavaSparkContext, T> job) {
    SparkConf conf =
        new SparkConf(false)
            .setMaster("local[1]")
            .setAppName("combiner")
            .set("spark.ui.enabled", "false")
            .set("spark.shuffle.manager", plugin ? Executors.RDMA_MANAGER : "sort")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.unsafe.exceptionOnMemoryLeak", "true")
            .set("spark.testing.reservedMemory", "0");
    settings.forEach(conf::set);
    try (JavaSparkContext context = new JavaSparkContext(conf)) {
      T result = job.apply(context);
      assertThat(context.env().memoryManager().executionMemoryUsed()).isZero();
      assertThat(files(context))
          .noneMatch(file -> file.getName().matches("temp_.*|.*\\.data\\..*"));
      return result;
    }
  }

  private static Stream<File> files(JavaSparkContext context) {
    return Arrays.stream(context.env().blockManager().diskBlockManager().localDirs())
        .flatMap(directory -> FileUtils.listFiles(directory, null, true).stream());
  }

  private static long crcOf(File file) {
    try {
      return FileUtils.checksumCRC32(file);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }
}
