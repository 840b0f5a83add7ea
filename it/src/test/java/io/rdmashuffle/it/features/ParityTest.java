package io.rdmashuffle.it.features;

import static io.rdmashuffle.it.features.ParityJobs.Kind.GROUPED;
import static io.rdmashuffle.it.features.ParityJobs.Kind.KRYO;
import static io.rdmashuffle.it.features.ParityJobs.Kind.REDUCED;
import static io.rdmashuffle.it.features.ParityJobs.Kind.SORTED;
import static io.rdmashuffle.it.features.ParityJobs.Kind.SQL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import io.rdmashuffle.it.features.ParityJobs.Heads;
import io.rdmashuffle.it.features.ParityJobs.ManyShuffles;
import io.rdmashuffle.it.features.ParityJobs.Shuffle;
import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.serializer.KryoSerializer;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Runs jobs on stock Spark and on the plugin, under the same limits, and compares what each
 * executor holds. Phases are compared one by one, since the peak of stock's writer would hide
 * whatever a reader takes.
 */
@Tag(Tags.CLUSTER)
@Timeout(value = 30, unit = TimeUnit.MINUTES)
class ParityTest {
  private static final int KIB = 1 << 10;
  private static final int MIB = 1 << 20;
  private static final long PAGE_BYTES = 4 * MIB;

  // The allowances over stock Spark, which docs/tuning.md states.
  private static final long EXTRA_HEAP_BYTES = 16 * MIB;
  private static final long EXTRA_NATIVE_BYTES = 384 * MIB / 5 + 8 * MIB;
  private static final long EXTRA_EXECUTION_MEMORY_PERCENT = 10;
  private static final long EXTRA_DESCRIPTORS = 160;
  private static final long EXTRA_DISK_BYTES = 64 * KIB;
  private static final long EXTRA_DISK_PERCENT = 2;

  private static final List<Job> CORE =
      List.of(
          new Shuffle(SQL, 16, 50, 1000, 100),
          new Shuffle(KRYO, 2, 16, 16 * 768, 8 * KIB),
          new Shuffle(SQL, 16, 16, 3, 6 * MIB),
          new Shuffle(REDUCED, 16, 16, 10_000, 100),
          new Heads(KRYO, 500, false),
          new Heads(KRYO, 500, true));

  /** A job that follows its like has ten times as much of something. */
  private static final List<Job> ALL =
      List.of(
          new Shuffle(SQL, 16, 20, 10_000, 100),
          new Shuffle(SQL, 16, 200, 10_000, 100),
          new Shuffle(SQL, 16, 2000, 10_000, 100),
          new Shuffle(KRYO, 16, 20, 10_000, 100),
          new Shuffle(KRYO, 16, 200, 10_000, 100),
          new Shuffle(KRYO, 16, 2000, 10_000, 100),
          new Shuffle(SORTED, 16, 16, 50_000, 100),
          new Shuffle(REDUCED, 16, 16, 50_000, 100),
          new Shuffle(REDUCED, 16, 2000, 50_000, 100),
          new Shuffle(GROUPED, 16, 16, 50_000, 100),
          // Wide rows, then blocks of 12 MB and of 70 MB.
          new Shuffle(SQL, 16, 16, 3, 6 * MIB),
          new Shuffle(KRYO, 4, 16, 16 * 1200, 10_000),
          new Shuffle(KRYO, 2, 6, 6 * 7000, 10_000),
          new Heads(SQL, 800, false),
          new Heads(SQL, 8000, false),
          new Heads(SQL, 800, true),
          new Heads(SQL, 8000, true),
          new Shuffle(KRYO, 100, 16, 64, 100),
          new Shuffle(KRYO, 1000, 16, 64, 100),
          new ManyShuffles(15),
          new ManyShuffles(150));

  private static final List<Job> LARGE_BLOCKS = List.of(new Shuffle(KRYO, 2, 6, 6 * 7000, 10_000));

  /** Each of zstd's streams has buffers of its own, however short its block. */
  private static final List<Job> ABANDONING =
      List.of(new Heads(KRYO, 800, false), new Heads(SQL, 800, true));

  /** Jobs that share a cluster, since an executor keeps some of what earlier jobs loaded. */
  private record Series(Map<String, String> settings, List<Job> jobs) {
    Series(String codec, List<Job> jobs) {
      this(Map.of("spark.io.compression.codec", codec), jobs);
    }
  }

  private static final Map<Series, List<Outcome>> STOCK = new HashMap<>();

  /** The peaks are by executor, then by phase. */
  private record Outcome(String answer, Map<String, Map<String, Usage>> peaks) {}

  @Test
  void coreJobsOnTcp() {
    compare(
        new Series("lz4", CORE),
        TestCluster.tcp(),
        counters -> Checks.assertCarried(counters, "tcp"));
  }

  @Test
  @Tag(Tags.FULL)
  void allJobsOnTcp() {
    compare(
        new Series("lz4", ALL),
        TestCluster.tcp(),
        counters -> Checks.assertCarried(counters, "tcp"));
  }

  @Test
  @Tag(Tags.FULL)
  void largeBlocksUnderTheEntryForSparkPlugins() {
    compare(
        new Series("lz4", LARGE_BLOCKS),
        Checks.asPlugin(TestCluster.tcp()),
        counters -> Checks.assertCarried(counters, "tcp"));
  }

  @Test
  @Tag(Tags.FULL)
  void allJobsWithDefaultSettingsAndNoDevice() {
    compare(
        new Series("lz4", ALL),
        NoDeviceTest.defaults(),
        all -> Checks.assertFellBack(all, "noTransport"));
  }

  @Test
  @Tag(Tags.FULL)
  void unfinishedReadersUnderZstd() {
    compare(
        new Series("zstd", ABANDONING), TestCluster.tcp(), all -> Checks.assertCarried(all, "tcp"));
  }

  @Test
  @Tag(Tags.FULL)
  void coreJobsEncryptedAndOffTheHeap() {
    Map<String, String> settings =
        Map.of(
            "spark.io.encryption.enabled", "true",
            "spark.memory.offHeap.enabled", "true",
            "spark.memory.offHeap.size", "512m");
    compare(new Series(settings, CORE), TestCluster.tcp(), all -> Checks.assertCarried(all, "tcp"));
  }

  private static void compare(
      Series series, TestCluster.Builder plugin, Consumer<Map<String, Long>> checkPath) {
    List<Job> jobs = series.jobs();
    List<Outcome> stock = STOCK.computeIfAbsent(series, ParityTest::runOnStock);
    try (TestCluster cluster = start(plugin, series)) {
      assertSoftly(
          softly -> {
            for (int i = 0; i < jobs.size(); i++) {
              Job job = jobs.get(i);
              compare(softly, job, stock.get(i), run(cluster, job));
            }
          });
      Map<String, Long> counters = cluster.counters();
      checkPath.accept(counters);
      assertThat(counters).containsEntry("unexpectedErrors", 0L);
    }
  }

  private static void compare(SoftAssertions softly, Job job, Outcome stock, Outcome ours) {
    System.out.println(job + ", stock -> plugin");
    softly.assertThat(ours.answer()).as("the answer of %s", job).isEqualTo(stock.answer());
    for (String executor : List.of("0", "1")) {
      Map<String, Usage> phases = stock.peaks().get(executor);
      long shuffleBytes = phases.get("end").disk();
      for (String phase : phases.keySet()) {
        Usage theirs = phases.get(phase);
        Usage mine = ours.peaks().get(executor).get(phase);
        print(executor, phase, theirs, mine);
        String where = "%s, executor %s, %s".formatted(job, executor, phase);
        softly
            .assertThat(mine.heap())
            .as("live heap in %s", where)
            .isLessThanOrEqualTo(theirs.heap() + EXTRA_HEAP_BYTES);
        softly
            .assertThat(mine.nativeMemory())
            .as("native buffers in %s", where)
            .isLessThanOrEqualTo(theirs.nativeMemory() + EXTRA_NATIVE_BYTES);
        softly
            .assertThat(mine.executionMemory())
            .as("execution memory in %s", where)
            .isLessThanOrEqualTo(allowedExecutionMemory(theirs.executionMemory()));
        softly
            .assertThat(mine.descriptors())
            .as("descriptors in %s", where)
            .isLessThanOrEqualTo(theirs.descriptors() + EXTRA_DESCRIPTORS);
        // A writer may flush sooner than stock's does.
        softly
            .assertThat(mine.disk())
            .as("bytes on disk in %s", where)
            .isLessThanOrEqualTo(
                Math.max(theirs.disk(), shuffleBytes)
                    + shuffleBytes * EXTRA_DISK_PERCENT / 100
                    + EXTRA_DISK_BYTES);
      }
    }
  }

  private static long allowedExecutionMemory(long stock) {
    return stock == 0
        ? 0
        : stock + Math.max(stock * EXTRA_EXECUTION_MEMORY_PERCENT / 100, PAGE_BYTES);
  }

  private static void print(String executor, String phase, Usage stock, Usage ours) {
    System.out.printf(
        "  executor %s %-5s heap %5.1f -> %5.1f MiB, native %3d -> %3d MiB, execution %3d -> %3d MiB,"
            + " descriptors %4d -> %4d, disk %6d -> %6d KiB%n",
        executor,
        phase,
        (double) stock.heap() / MIB,
        (double) ours.heap() / MIB,
        stock.nativeMemory() / MIB,
        ours.nativeMemory() / MIB,
        stock.executionMemory() / MIB,
        ours.executionMemory() / MIB,
        stock.descriptors(),
        ours.descriptors(),
        stock.disk() / KIB,
        ours.disk() / KIB);
  }

  private static List<Outcome> runOnStock(Series series) {
    try (TestCluster cluster = start(TestCluster.stock(), series)) {
      return series.jobs().stream().map(job -> run(cluster, job)).toList();
    }
  }

  private static Outcome run(TestCluster cluster, Job job) {
    String answer = job.run(cluster.session());
    Map<String, Map<String, Usage>> peaks =
        Executors.onEach(
            cluster.context(),
            () -> {
              Usage.note("end");
              return Usage.takePeaks();
            });
    cluster.removeShuffles();
    return new Outcome(answer, peaks);
  }

  private static TestCluster start(TestCluster.Builder builder, Series series) {
    return Placed.enforcedIn(builder)
        .coresPerExecutor(ParityJobs.CORES)
        .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 " + Usage.JVM_OPTIONS)
        .set("spark.serializer", KryoSerializer.class.getName())
        .setAll(series.settings())
        .set("spark.buffer.pageSize", PAGE_BYTES + "b")
        .set("spark.task.maxFailures", "1")
        .set("spark.stage.maxConsecutiveAttempts", "1")
        // The cleaner would remove shuffles whenever the driver happens to collect garbage.
        .set("spark.cleaner.referenceTracking", "false")
        .start();
  }
}
