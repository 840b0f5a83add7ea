package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.util.JarVersion;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import scala.Tuple2;

/** Jobs on one cluster of two executors with three cores each, over RDMA with no fallback. */
@RequiresRdma
@Tag(Tags.CLUSTER)
@TestMethodOrder(MethodOrderer.MethodName.class)
class RdmaShuffleTest {
  private static final long KIB = 1 << 10;
  private static final long MIB = 1 << 20;
  private static final long OUTPUTS = 3 * MIB;
  private static final long POOL = 4 * MIB;
  private static final long STAGING = MIB;
  private static final long DIRECTORY = 2 * MIB;

  /** The directory's root, and the message buffers of two connections each way, one for staging. */
  private static final long FIXED = 64 * KIB + 2 * (24 + 16) * KIB;

  private static final int CORES = 3;

  /** Each executor has its own, at which its tasks wait for each other. */
  private static final CyclicBarrier ALL_CORES = new CyclicBarrier(CORES);

  private static TestCluster cluster;
  private static Map<String, Long> counters;
  private static int firstLiveShuffle;
  private static long lockedAtStart;

  @BeforeAll
  static void start() {
    TestCluster.Builder builder =
        TestCluster.verbs()
            .coresPerExecutor(CORES)
            // Small buffers, since an emulated guest is slow to clear one for every block.
            .set("spark.io.compression.lz4.blockSize", "4k")
            .set("spark.buffer.pageSize", "1m")
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.shuffle.reduceLocality.enabled", "false")
            .set("spark.shuffle.rdma.maxPinnedBytes", OUTPUTS + "b")
            .set("spark.shuffle.rdma.bufferPoolBytes", POOL + "b")
            .set("spark.shuffle.rdma.stagingBytes", STAGING + "b")
            .set("spark.shuffle.rdma.directoryBytes", DIRECTORY + "b");
    for (Tuple2<String, String> setting : Jobs.settings().getAll()) {
      builder.set(setting._1(), setting._2());
    }
    lockedAtStart = Guest.here().lockedBytes();
    cluster = builder.start();
    counters = cluster.counters();
  }

  @AfterAll
  static void stop() {
    if (cluster != null) {
      cluster.close();
      assertThat(cluster.executorLogs().values()).noneMatch(log -> log.contains("Unexpected"));
    }
  }

  @AfterEach
  void removingTheShufflesReleasesEverything() {
    int next = cluster.context().sc().newShuffleId();
    while (firstLiveShuffle < next) {
      cluster.context().env().blockManager().master().removeShuffle(firstLiveShuffle++, true);
    }
    firstLiveShuffle++;
    counters = cluster.counters();
    for (String name :
        List.of("pinned.bytes", "directory.bytes", "regions", "openFiles", "pool.usedBytes")) {
      assertThat(counters).containsEntry(name, 0L);
    }
    assertThat(counters).containsEntry("unexpectedErrors", 0L).containsEntry("bytes.fallback", 0L);
    assertThat(Guest.here().lockedBytes()).isEqualTo(lockedAtStart);
    for (long pid : cluster.executorPids().values()) {
      assertThat(Processes.lines(pid, "maps")).noneMatch(line -> line.contains("/shuffle_"));
      assertThat(Processes.pinnedBytes(pid)).isLessThanOrEqualTo(POOL + STAGING + FIXED);
    }
  }

  @ParameterizedTest
  @EnumSource
  void givesStockSparksResult(Jobs job) {
    long packets = Guest.here().packetsReceived();
    Jobs.Outcome outcome = job.run(cluster.context());

    assertThat(outcome.rows()).isNotEmpty().isEqualTo(job.expectedRows());
    if (job.writer != null) {
      assertThat(outcome.writers()).containsExactly(job.writer);
    }
    assertAllDirect(growth());
    assertThat(Guest.here().lockedBytes() - lockedAtStart)
        .isEqualTo(cluster.counters().get("pinned.bytes"));
    assertThat(Guest.here().packetsReceived()).isGreaterThan(packets);
  }

  @Test
  void aShuffleOfOnlyEmptyOutputsReadsNothing() {
    JavaPairRDD<Integer, Integer> nothing = cluster.context().parallelizePairs(List.of(), 2);
    assertThat(nothing.partitionBy(new HashPartitioner(2)).collect()).isEmpty();
    assertThat(growth()).containsEntry("reads", 0L).containsEntry("outputs.registered", 0L);
  }

  @Test
  void twoHundredMapsByTwoHundredReducersTakeLittleOverOneReadABlock() {
    new Blobs(200, 200, 1, 4).run(cluster.context());

    Map<String, Long> grown = growth();
    System.out.printf(
        "200 by 200: %d READs, %d of them of the directory, for %d remote blocks%n",
        grown.get("reads"), grown.get("reads.directory"), grown.get("blocks.direct"));
    assertAllDirect(grown);
    assertThat(grown.get("blocks.direct") + grown.get("blocks.local")).isEqualTo(200 * 200);
    assertThat(grown.get("blocks.direct")).isGreaterThan(10_000);
    assertThat(grown.get("reads")).isLessThanOrEqualTo(grown.get("blocks.direct") * 11 / 10);
  }

  @Test
  void severalTasksOfEachExecutorReadAtOnce() {
    int tasks = 2 * CORES;
    Blobs blobs = new Blobs(tasks, tasks, 8, 8 << 10);
    JavaPairRDD<Integer, byte[]> shuffled = blobs.shuffle(cluster.context());
    Blobs.write(shuffled);
    Partition[] partitions = shuffled.rdd().partitions();

    // The tasks open their readers themselves, so that they can all begin to fetch together.
    List<Integer> keys =
        cluster
            .context()
            .parallelize(IntStream.range(0, tasks).boxed().toList(), tasks)
            .flatMap(
                task -> {
                  awaitATaskOnEveryCore();
                  var records = shuffled.iterator(partitions[task], TaskContext.get());
                  assertThat(records.hasNext()).isTrue();
                  // None goes on until every task of this executor is in the middle of its read.
                  awaitATaskOnEveryCore();
                  return blobs.check(records).iterator();
                })
            .collect();

    blobs.assertComplete(keys);
    Map<String, Long> grown = growth();
    assertAllDirect(grown);
    assertThat(grown.get("blocks.direct") + grown.get("blocks.local")).isEqualTo(tasks * tasks);
    assertThat(grown.get("bytes.direct")).isGreaterThanOrEqualTo(blobs.bytes() / 2);
  }

  private static void awaitATaskOnEveryCore() throws InterruptedException {
    try {
      ALL_CORES.await(2, TimeUnit.MINUTES);
    } catch (TimeoutException | BrokenBarrierException e) {
      throw new AssertionError(CORES + " tasks did not overlap in this executor", e);
    }
  }

  @Test
  void locatesAndReadsNewBlocksWhileTheirOwnerIsStopped() {
    Blobs blobs = new Blobs(2, 2, 2, 8 << 10);
    blobs.runFrom(cluster.context(), "0");
    JavaPairRDD<Integer, byte[]> unseen = blobs.shuffle(cluster.context());
    Blobs.write(unseen);
    Partition[] partitions = unseen.rdd().partitions();
    long owner = cluster.executorPids().get("0");
    counters = cluster.counters();

    // A task stops the owner, since Spark would go on giving tasks to one that is stopped already.
    Map<String, List<Integer>> keys =
        Executors.onEach(
            cluster.context(),
            () -> {
              List<Integer> read = new ArrayList<>();
              if (SparkEnv.get().executorId().equals("1")) {
                whileStopped(
                    owner,
                    () -> {
                      for (Partition partition : partitions) {
                        read.addAll(blobs.check(unseen.iterator(partition, TaskContext.get())));
                      }
                    });
              }
              return read;
            });

    blobs.assertComplete(keys.get("1"));
    Map<String, Long> grown = growth();
    assertAllDirect(grown);
    assertThat(grown).containsEntry("blocks.direct", 2L).containsEntry("connects", 0L);
    assertThat(grown.get("reads.directory")).isPositive();
  }

  private static void whileStopped(long pid, Runnable work) {
    Processes.signal(pid, "STOP");
    try {
      Poll.until("the owner has stopped", () -> Processes.isStopped(pid));
      work.run();
      assertThat(Processes.isStopped(pid)).isTrue();
    } finally {
      Processes.signal(pid, "CONT");
    }
  }

  @Test
  void shufflesTenTimesThePinBudgetWithinTheBound() {
    Blobs blobs = new Blobs(30, 4, 16, 32 << 10);
    assertThat(blobs.bytes()).isGreaterThanOrEqualTo(10 * 2 * OUTPUTS);

    long peak =
        Processes.peakPinnedBytes(
            cluster.executorPids().values(), () -> blobs.run(cluster.context()));

    Map<String, Long> grown = growth();
    System.out.printf(
        "Ten times the budget: VmPin %d KiB at most; %d bytes direct and %d staged%n",
        peak / KIB, grown.get("bytes.direct"), grown.get("bytes.staged"));
    assertThat(grown.get("bytes.direct")).isPositive();
    assertThat(grown.get("bytes.staged")).isGreaterThan(grown.get("bytes.direct"));
    assertThat(peak)
        .isBetween(
            POOL + OUTPUTS / 2, OUTPUTS + POOL + STAGING + grown.get("directory.bytes") + FIXED);
  }

  @Test
  void eachExecutorLogsOneLineAtItsStart() {
    Guest guest = Guest.here();
    assertThat(cluster.executorLogs()).hasSize(2);
    for (String log : cluster.executorLogs().values()) {
      assertThat(log.lines().filter(line -> line.contains("RDMA Shuffle")))
          .singleElement()
          .asString()
          .contains(
              JarVersion.get(),
              guest.devices().get(0),
              guest.address().getHostAddress(),
              "pin budget 3 MiB");
    }
  }

  private static Map<String, Long> growth() {
    return Executors.growth(counters, cluster.counters());
  }

  private static void assertAllDirect(Map<String, Long> grown) {
    assertThat(grown.get("bytes.direct")).isPositive().isEqualTo(grown.get("bytes.verbs"));
    assertThat(grown).containsEntry("bytes.staged", 0L).containsEntry("bytes.fallback", 0L);
  }
}
