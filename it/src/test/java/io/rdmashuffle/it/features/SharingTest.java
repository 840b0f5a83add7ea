package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.rdma.Processes;
import io.rdmashuffle.testing.Tags;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Neither a task nor a silent peer keeps the default pool from an executor's other tasks. */
@Tag(Tags.CLUSTER)
class SharingTest {
  private static final int TASKS = 8;

  /** Under Spark's 120 s, after which it gives up a stopped executor. */
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** In the reader: the tasks that have turned to the stopped owner. */
  private static final AtomicInteger STALLED = new AtomicInteger();

  private static TestCluster cluster;
  private static JavaSparkContext context;

  @BeforeAll
  static void startCluster() {
    cluster =
        Placed.enforcedIn(Checks.tcp())
            .executors(3)
            .coresPerExecutor(TASKS)
            .set("spark.task.maxFailures", "1")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            // No deadline may be what frees the pool.
            .set("spark.shuffle.rdma.readTimeout", "10min")
            .start();
    context = cluster.context();
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  /** The tasks keep in step, so one that got no buffers would stop them all. */
  @ParameterizedTest
  @ValueSource(ints = {200, 1000})
  void eightTasksAllProgressWithinThePool(int blockKilobytes) {
    int rowsPerBlock = blockKilobytes / 20;
    // Together they read over twice the pool's size.
    Pairs pairs = new Pairs(12_000 / blockKilobytes, TASKS, TASKS * rowsPerBlock, 20_000, 1);
    long third = pairs.maps() * rowsPerBlock / 3;
    Meeting first = Meeting.of(TASKS);
    Meeting second = Meeting.of(TASKS);
    Meeting last = Meeting.of(TASKS);
    Route route = Route.remote(context);
    JavaPairRDD<Long, byte[]> inStep =
        route
            .shuffled(pairs)
            .mapPartitionsToPair(
                rows -> last.after(2 * third, second.after(third, first.after(1, rows))));

    Map<String, Long> grown =
        route.countersOf(
            () -> assertThat(route.answer(inStep)).isEqualTo(pairs.answerWithoutSpark()));

    Checks.assertCarried(grown, "tcp");
    long remote = grown.get("bytes.tcp");
    long copied =
        grown.getOrDefault("bytes.copiedToHeap", 0L) + grown.getOrDefault("bytes.overflowed", 0L);
    System.out.printf("Blocks of %d KB: %d of %d bytes copied%n", blockKilobytes, copied, remote);
    assertThat(remote).isGreaterThan(2 * route.counters().get("pool.bytes"));
    assertThat(copied).isLessThan(remote / 100);
    assertThat(grown).containsKey("bytes.overflowed");
  }

  @Test
  void jobThatNeedsNothingOfAStoppedExecutorEndsMeanwhile() {
    Pairs large = new Pairs(4, 4, 2000, 10_000, 2);
    Route fromStopped = new Route(context, "0", "2");
    JavaPairRDD<Long, byte[]> needed = fromStopped.shuffled(large);
    // The reader now has a connection and the blocks' places, so READs are what will hang.
    String expected = fromStopped.answer(needed);
    timeBystander();
    Duration usual = timeBystander();

    CompletableFuture<String> stalled = new CompletableFuture<>();
    Processes.whileStopped(
        cluster.executorPids().get("0"),
        () -> {
          inBackground(stalled, () -> fromStopped.answer(announced(needed)));
          Checks.await(
              "its tasks have begun",
              () -> Placed.call(context, "2", () -> STALLED.get()) == large.reducers());
          // Time for them to take all that they may.
          LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());

          CompletableFuture<Duration> bystander = new CompletableFuture<>();
          inBackground(bystander, SharingTest::timeBystander);
          assertThat(bystander).succeedsWithin(PATIENCE);
          System.out.printf(
              "Beside a stopped executor: %d ms, against %d ms%n",
              bystander.join().toMillis(), usual.toMillis());
          assertThat(stalled).isNotDone();
        });

    assertThat(stalled).succeedsWithin(PATIENCE).isEqualTo(expected);
    assertThat(expected).isEqualTo(large.answerWithoutSpark());
    Checks.assertCarried(cluster.counters(), "tcp");
  }

  /** A new shuffle each time, so that its owner's directory has to be read. */
  private static Duration timeBystander() {
    Pairs pairs = new Pairs(4, 2, 500, 10_000, 3);
    Route route = new Route(context, "1", "2");
    long start = System.nanoTime();
    String answer = route.answer(route.shuffled(pairs));
    Duration taken = Duration.ofNanos(System.nanoTime() - start);
    assertThat(answer).isEqualTo(pairs.answerWithoutSpark());
    return taken;
  }

  private static JavaPairRDD<Long, byte[]> announced(JavaPairRDD<Long, byte[]> shuffled) {
    return shuffled.mapPartitionsToPair(
        rows -> {
          STALLED.incrementAndGet();
          return rows;
        });
  }

  private static <T> void inBackground(CompletableFuture<T> result, Supplier<T> job) {
    result.completeAsync(job, work -> new Thread(work).start());
  }
}
