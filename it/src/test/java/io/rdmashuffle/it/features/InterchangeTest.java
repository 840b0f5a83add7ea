package io.rdmashuffle.it.features;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Stock Spark reads what our writer writes, and our decoder reads what Spark's writers write. */
@Tag(Tags.CLUSTER)
class InterchangeTest {
  private static final int SHAPES = 8;
  private static final String SECRET = "top secret";
  private static final String ENCRYPTED = " encrypted";

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "zstd", "none", "lz4 encrypted", "snappy encrypted"})
  void everyShapeOfShuffle(String codec) {
    interchange(codec, 0, SHAPES);
  }

  @ParameterizedTest
  @Tag(Tags.FULL)
  @ValueSource(strings = {"lz4", "zstd", "snappy", "lzf", "none"})
  void moreSeeds(String codec) {
    interchange(codec, SHAPES, 5 * SHAPES);
    interchange(codec + ENCRYPTED, SHAPES, 3 * SHAPES);
  }

  private static void interchange(String codec, int firstSeed, int endSeed) {
    List<SeededShuffle> shuffles =
        IntStream.range(firstSeed, endSeed).mapToObj(SeededShuffle::new).toList();
    // Too little for a map's output, so that the writer spills where it takes execution memory too.
    try (JavaSparkContext context = start(codec, "spark.testing.memory", "3000000")) {
      shuffles.forEach(shuffle -> assertOurWriterIsRead(context, shuffle));
      assertThat(Executors.counters(context))
          .containsEntry("outputs.ownWriter", 3L * shuffles.size())
          .containsEntry("outputs.sparkWriter", 0L)
          .containsEntry("blocks.unchecked", 0L);
    }
    try (JavaSparkContext context = start(codec, "spark.shuffle.rdma.writer.enabled", "false")) {
      for (SeededShuffle shuffle : shuffles) {
        assertThat(shuffle.read(shuffle.shuffled(context, null), context, false))
            .as("%s", shuffle)
            .isEqualTo(shuffle.expected());
      }
      assertThat(Executors.counters(context))
          .containsEntry("outputs.ownWriter", 0L)
          .containsEntry("outputs.sparkWriter", 3L * shuffles.size());
    }
  }

  /** With the bypass writer's memory, with execution memory, and through the combiner. */
  @ParameterizedTest
  @CsvSource({"7, false", "300, false", "7, true"})
  void noSpillOrDataFileShowsAnEncryptedRecord(int partitions, boolean combines) {
    try (JavaSparkContext context = start("none encrypted", "spark.testing.memory", "3000000")) {
      JavaPairRDD<Integer, String> input =
          context
              .parallelize(IntStream.range(0, 2000).boxed().toList(), 1)
              .mapToPair(InterchangeTest::secretRecord);
      HashPartitioner partitioner = new HashPartitioner(partitions);
      assertThat(
              (combines
                      ? input.reduceByKey(partitioner, String::concat)
                      : input.partitionBy(partitioner))
                  .values()
                  .filter(value -> value.equals(SECRET.repeat(1000)))
                  .coalesce(1)
                  .count())
          .isEqualTo(2000);
      assertThatNoFileShowsTheSecret(context, ".data");
      assertThat(Executors.counters(context)).containsEntry("outputs.ownWriter", 1L);
    }
  }

  private static Tuple2<Integer, String> secretRecord(int row) {
    if (row == 1999) {
      assertThatNoFileShowsTheSecret(
          JavaSparkContext.fromSparkContext(SparkContext.getOrCreate()), "");
    }
    return new Tuple2<>(row, SECRET.repeat(1000));
  }

  private static void assertThatNoFileShowsTheSecret(JavaSparkContext context, String suffix) {
    assertThat(filesOf(context, suffix))
        .isNotEmpty()
        .allSatisfy(
            file ->
                assertThat(FileUtils.readFileToString(file, ISO_8859_1).contains(SECRET))
                    .isFalse());
  }

  /** Without checksums. Spark reports damage that it finds early, even when told to detect none. */
  @ParameterizedTest
  @CsvSource({"lz4 encrypted, true, false", "lz4 encrypted, false, true", "lz4, false, true"})
  void aDamagedBlockIsAFetchFailure(String format, String detects, String decodesAhead)
      throws IOException {
    try (JavaSparkContext context =
        start(
            format,
            "spark.shuffle.checksum.enabled",
            "false",
            "spark.shuffle.rdma.verifyChecksums",
            "false",
            "spark.shuffle.detectCorrupt",
            detects,
            "spark.shuffle.detectCorrupt.useExtraMemory",
            decodesAhead,
            "spark.stage.maxConsecutiveAttempts",
            "1")) {
      JavaPairRDD<Long, byte[]> shuffled = Damage.ONE_BLOCK.written(context);
      assertThat(Damage.flipAByte(Pairs.dependencyOf(shuffled).shuffleId())).isTrue();

      assertThatThrownBy(shuffled::count)
          .hasMessageContainingAll("FetchFailedException", "corrupted");
    }
  }

  @Test
  void anotherCipherIsLeftToSpark() {
    try (JavaSparkContext context =
        start("lz4 encrypted", "spark.io.crypto.cipher.transformation", "AES/CBC/PKCS5Padding")) {
      SeededShuffle shuffle = new SeededShuffle(1);
      assertThat(shuffle.read(shuffle.shuffled(context, null), context, false))
          .isEqualTo(shuffle.expected());
      assertThat(Executors.counters(context)).containsEntry("sparkWriter.encryption", 3L);
    }
  }

  private static void assertOurWriterIsRead(JavaSparkContext context, SeededShuffle shuffle) {
    SQLMetric dataSize = new SQLMetric("size", 0);
    context.sc().register(dataSize);
    try (TaskLog log = new TaskLog(context)) {
      JavaPairRDD<Integer, Object> shuffled = shuffle.shuffled(context, dataSize);
      List<Long> expected = shuffle.expected();
      assertThat(shuffle.read(shuffled, context, true))
          .as("%s, by Spark", shuffle)
          .isEqualTo(expected);
      assertThat(shuffle.read(shuffled, context, false))
          .as("%s, by us", shuffle)
          .isEqualTo(expected);

      List<TaskMetrics> maps =
          log.tasks()
              .filter(task -> task.taskType().equals("ShuffleMapTask"))
              .map(task -> task.taskMetrics())
              .toList();
      assertThat(maps.stream().mapToLong(map -> map.shuffleWriteMetrics().recordsWritten()).sum())
          .isEqualTo(shuffle.allRecords().count());
      assertThat(maps.stream().mapToLong(map -> map.shuffleWriteMetrics().bytesWritten()).sum())
          .isEqualTo(filesOf(context, ".data").mapToLong(File::length).sum());
      assertThat(
              maps.stream()
                  .anyMatch(map -> map.diskBytesSpilled() > 0 && map.peakExecutionMemory() > 0))
          .as("execution memory in %s", shuffle)
          .isEqualTo(shuffle.partitions() > 200);
      assertThat(dataSize.value())
          .isEqualTo(
              shuffle.hasSqlRows()
                  ? shuffle.allRecords().mapToLong(record -> record._2().length).sum()
                  : 0);

      context.env().shuffleManager().unregisterShuffle(Pairs.dependencyOf(shuffled).shuffleId());
      assertThat(filesOf(context, "")).isEmpty();
    }
  }

  /** Adaptive execution plans from these sizes, and a disk must hold them. */
  @ParameterizedTest
  @ValueSource(strings = {"lz4", "zstd"})
  void blocksAreNoLargerThanSparksAlsoWhereValuesRepeatFarApart(String codec) {
    byte[] value = new byte[50_000];
    new Random(1).nextBytes(value);
    List<Long> bytes = new ArrayList<>();
    for (String ownWriter : List.of("true", "false")) {
      try (JavaSparkContext context =
          start(codec, "spark.shuffle.rdma.writer.enabled", ownWriter)) {
        for (int partitions : List.of(2, 300)) {
          context
              .parallelize(IntStream.range(0, 200).boxed().toList(), 1)
              .mapToPair(row -> new Tuple2<>(row % 2, value))
              .partitionBy(new HashPartitioner(partitions))
              .count();
        }
        bytes.add(filesOf(context, ".data").mapToLong(File::length).sum());
      }
    }
    assertThat(bytes.get(0)).isPositive().isLessThanOrEqualTo(bytes.get(1) * 101 / 100);
  }

  @ParameterizedTest
  @ValueSource(ints = {7, 300})
  void aTaskThatFailsOrIsKilledAfterSpillingLeavesNoFile(int partitions) {
    try (JavaSparkContext context = start("lz4", "spark.testing.memory", "3000000")) {
      for (boolean killed : List.of(false, true)) {
        JavaPairRDD<Long, byte[]> input =
            new Pairs(1, partitions, 1000, 10_000, 1)
                .input(context)
                .mapToPair(row -> endAtRow900(row, killed));
        assertThatThrownBy(() -> input.partitionBy(new HashPartitioner(partitions)).count())
            .hasMessageContaining(killed ? "cancelled" : "after a spill");
        Checks.await("the task has left no file", () -> filesOf(context, "").findAny().isEmpty());
      }
      Checks.await(
          "it holds no memory", () -> context.env().memoryManager().executionMemoryUsed() == 0);
    }
  }

  private static Tuple2<Long, byte[]> endAtRow900(Tuple2<Long, byte[]> row, boolean killed) {
    if (row._1() == 900) {
      SparkContext context = SparkContext.getOrCreate();
      assertThat(filesOf(JavaSparkContext.fromSparkContext(context), "")).isNotEmpty();
      if (!killed) {
        throw new IllegalStateException("It fails after a spill");
      }
      context.cancelAllJobs();
      Checks.await("the task is killed", () -> TaskContext.get().isInterrupted());
    }
    return row;
  }

  private static Stream<File> filesOf(JavaSparkContext context, String suffix) {
    return Arrays.stream(context.env().blockManager().diskBlockManager().localDirs())
        .flatMap(directory -> FileUtils.listFiles(directory, null, true).stream())
        .filter(file -> file.getName().contains("shuffle_") && file.getName().endsWith(suffix));
  }

  private static JavaSparkContext start(String format, String... settings) {
    String codec = format.replace(ENCRYPTED, "");
    SparkConf conf =
        new SparkConf(false)
            .setMaster("local[1]")
            .setAppName("interchange")
            .set("spark.ui.enabled", "false")
            .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
            .set("spark.shuffle.rdma.verifyChecksums", "true")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.testing.reservedMemory", "0")
            .set("spark.io.encryption.enabled", String.valueOf(format.endsWith(ENCRYPTED)));
    for (int key = 0; key < settings.length; key += 2) {
      conf.set(settings[key], settings[key + 1]);
    }
    return new JavaSparkContext(
        codec.equals("none")
            ? conf.set("spark.shuffle.compress", "false")
            : conf.set("spark.io.compression.codec", codec));
  }
}
