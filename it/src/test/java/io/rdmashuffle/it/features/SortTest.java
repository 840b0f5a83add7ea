package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

/** The sort of a shuffle with a key ordering, when memory is short. */
@Tag(Tags.CLUSTER)
class SortTest {
  private static final int RECORDS = 60_000;

  @ParameterizedTest(name = "{0}, {1}={2}")
  @CsvSource({
    "KryoSerializer, spark.testing.memory, 4000000",
    "JavaSerializer, spark.shuffle.spill.numElementsForceSpillThreshold, 25000"
  })
  void spillsAndMergesToAStableOrder(String serializer, String key, String value) {
    SparkConf conf =
        conf()
            .set("spark.serializer", "org.apache.spark.serializer." + serializer)
            .set("spark.io.encryption.enabled", "true")
            .set(key, value);
    try (JavaSparkContext context = new JavaSparkContext(conf);
        TaskLog log = new TaskLog(context)) {
      assertSorted(context, sorted(context).values().mapPartitions(SortTest::inOrder).collect());
      TaskMetrics reduce = reduceIn(log);
      assertThat(reduce.diskBytesSpilled()).isPositive();
      assertThat(reduce.memoryBytesSpilled()).isGreaterThan(reduce.diskBytesSpilled());
      assertThat(reduce.peakExecutionMemory()).isPositive();
    }
  }

  @Test
  void mergesHundredsOfRunsWithFewOpenFiles() {
    try (JavaSparkContext context =
        new JavaSparkContext(
            conf().set("spark.shuffle.spill.numElementsForceSpillThreshold", "100"))) {
      JavaRDD<Integer> records = sorted(context).values().map(SortTest::countingSpillFilesOnce);
      assertSorted(context, records.mapPartitions(SortTest::inOrder).collect());
    }
  }

  private static int countingSpillFilesOnce(int record) {
    if (record == RECORDS / 2) {
      assertThat(Stream.of(Usage.openDescriptors()).map(SortTest::targetOf))
          .filteredOn(target -> target.contains("temp_shuffle_"))
          .hasSize(32);
    }
    return record;
  }

  private static String targetOf(File descriptor) {
    try {
      return Files.readSymbolicLink(descriptor.toPath()).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }

  @Test
  void givesItsMemoryToAnotherConsumerWhileItIsRead() {
    try (JavaSparkContext context =
            new JavaSparkContext(conf().set("spark.testing.memory", "100000000"));
        TaskLog log = new TaskLog(context)) {
      assertSorted(
          context,
          sorted(context)
              .values()
              .map(SortTest::takingAllMemoryOnce)
              .mapPartitions(SortTest::inOrder)
              .collect());
      assertThat(reduceIn(log).diskBytesSpilled()).isPositive();
    }
  }

  @Test
  void aSpillForAnotherConsumerThatFailsUnnoticedFailsTheTask() {
    try (JavaSparkContext context =
        new JavaSparkContext(conf().set("spark.testing.memory", "100000000"))) {
      JavaRDD<Integer> records = sorted(context).values().map(SortTest::losingTheDiskDuringASpill);
      assertThatThrownBy(records::count).hasMessageContaining("could not be spilled");
    }
  }

  private static int losingTheDiskDuringASpill(int record) throws IOException {
    if (record == RECORDS / 2) {
      FileUtils.deleteDirectory(SparkEnv.get().blockManager().diskBlockManager().localDirs()[0]);
      Files.createFile(SparkEnv.get().blockManager().diskBlockManager().localDirs()[0].toPath());
      assertThatThrownBy(() -> takingAllMemoryOnce(record)).isNotInstanceOf(AssertionError.class);
    }
    return record;
  }

  private static int takingAllMemoryOnce(int record) {
    if (record == RECORDS / 2) {
      MemoryConsumer greedy =
          new MemoryConsumer(TaskContext.get().taskMemoryManager(), MemoryMode.ON_HEAP) {
            @Override
            public long spill(long size, MemoryConsumer trigger) {
              return 0;
            }
          };
      assertThat(SparkEnv.get().memoryManager().executionMemoryUsed()).isPositive();
      long granted = greedy.acquireMemory(1L << 30);
      assertThat(SparkEnv.get().memoryManager().executionMemoryUsed()).isEqualTo(granted);
      greedy.freeMemory(granted);
    }
    return record;
  }

  /** One map, so that records arrive in the order of their numbers. */
  private static JavaPairRDD<String, Integer> sorted(JavaSparkContext context) {
    return context
        .parallelize(List.of(0), 1)
        .flatMapToPair(
            map -> IntStream.range(0, RECORDS).mapToObj(i -> new Tuple2<>(keyOf(i), i)).iterator())
        .repartitionAndSortWithinPartitions(new HashPartitioner(1));
  }

  private static String keyOf(int record) {
    return "key " + new SplittableRandom(record).nextInt(RECORDS / 4);
  }

  private static Iterator<Integer> inOrder(Iterator<Integer> records) {
    int hash = 1;
    while (records.hasNext()) {
      hash = 31 * hash + records.next();
    }
    return List.of(hash).iterator();
  }

  private static void assertSorted(JavaSparkContext context, List<Integer> hashes) {
    assertThat(hashes)
        .containsExactly(
            inOrder(
                    IntStream.range(0, RECORDS)
                        .boxed()
                        .sorted(Comparator.comparing(SortTest::keyOf))
                        .iterator())
                .next());
    assertThat(context.env().memoryManager().executionMemoryUsed()).isZero();
    assertThat(
            FileUtils.listFiles(
                context.env().blockManager().diskBlockManager().localDirs()[0], null, true))
        .noneMatch(file -> file.getName().startsWith("temp_"));
  }

  private static TaskMetrics reduceIn(TaskLog log) {
    return log.tasks()
        .filter(task -> task.taskType().equals("ResultTask"))
        .findFirst()
        .orElseThrow()
        .taskMetrics();
  }

  private static SparkConf conf() {
    return new SparkConf(false)
        .setMaster("local[1]")
        .setAppName("sort")
        .set("spark.ui.enabled", "false")
        .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
        .set("spark.testing.reservedMemory", "0")
        .set("spark.shuffle.spill.initialMemoryThreshold", "100000");
  }
}
