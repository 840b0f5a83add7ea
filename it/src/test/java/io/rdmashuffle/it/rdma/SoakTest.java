package io.rdmashuffle.it.rdma;

import static io.rdmashuffle.it.rdma.SoakFault.EXECUTORS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Several jobs at once, under seeded faults. {@code -Drdmashuffle.test.soakMinutes} sets the length
 * and {@code -Drdmashuffle.test.seed} the jobs and faults; their timing cannot be repeated.
 */
@RequiresRdma
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class SoakTest {
  private static final Duration SETTLING = Duration.ofMinutes(3);

  @Test
  @Timeout(value = 12, unit = TimeUnit.HOURS)
  void answersStayRightAndNothingGrows() throws Exception {
    long minutes = Long.getLong("rdmashuffle.test.soakMinutes", 30);
    long seed = Long.getLong("rdmashuffle.test.seed", new Random().nextLong());
    System.out.printf("Soak of %d minutes, with -Drdmashuffle.test.seed=%d%n", minutes, seed);
    TestCluster cluster = start();
    try (cluster) {
      // Whatever is made on first use belongs to the baseline.
      SoakLoad.SHAPES.forEach(blobs -> blobs.run(cluster.context()));
      Map<String, Long> before = settled(cluster, SoakTest::isIdle);
      System.out.println("Before: " + before);
      assertThat(before).matches(SoakTest::isIdle);
      for (String name : List.of("VmPin", "mappings", "descriptors", "threads", "kernel.mr")) {
        assertThat(before.get(name)).as("the census sees %s", name).isPositive();
      }

      Map<String, Long> atStart = survivorsCounters(cluster);
      soak(cluster, new Random(seed), Instant.now().plus(Duration.ofMinutes(minutes)));
      Map<String, Long> grown = Executors.growth(atStart, survivorsCounters(cluster));
      System.out.println("The executor that was never killed: " + grown);
      assertThat(grown.get("bytes.direct")).isPositive();
      assertThat(grown.get("bytes.staged")).isPositive();
      Poll.until("every block goes by RDMA again", () -> needsNoFallback(cluster));

      Map<String, Long> after = settled(cluster, now -> grownSince(before, now).isEmpty());
      System.out.println("After: " + after);
      assertThat(grownSince(before, after)).as("what has grown").isEmpty();
      assertThat(cluster.counters()).containsEntry("unexpectedErrors", 0L);
    }
    cluster
        .executorLogs()
        .forEach(
            (id, log) ->
                assertThat(log.lines())
                    .filteredOn(line -> line.matches(".*(Unexpected error|fatal error| died).*"))
                    .as("the log of executor %s", id)
                    .isEmpty());
  }

  /** Each round has every kind of fault. A short run goes on until each has really happened. */
  private static void soak(TestCluster cluster, Random random, Instant end) throws Exception {
    Map<SoakFault, Integer> happened = new EnumMap<>(SoakFault.class);
    List<SoakFault> round = new ArrayList<>();
    Instant last = end.plus(Duration.ofMinutes(15));
    try (SoakLoad load = new SoakLoad(cluster.context(), random)) {
      while (Instant.now().isBefore(happened.size() < SoakFault.values().length ? last : end)) {
        if (round.isEmpty()) {
          round.addAll(List.of(SoakFault.values()));
          Collections.shuffle(round, random);
        }
        int enough = load.finished() + 1 + random.nextInt(3);
        Poll.until("the jobs have made progress", () -> load.finished() >= enough);
        SoakFault fault = round.remove(0);
        if (fault.strike(cluster, random)) {
          happened.merge(fault, 1, Integer::sum);
          System.out.printf("%tT %s%n", LocalTime.now(ZoneOffset.UTC), fault);
        }
      }
      System.out.printf("%d right answers under %s%n", load.finished(), happened);
    }
    assertThat(happened).containsOnlyKeys(SoakFault.values());
  }

  private static boolean needsNoFallback(TestCluster cluster) {
    Map<String, Long> grown =
        cluster.countersOf(() -> SoakLoad.SHAPES.get(0).run(cluster.context()));
    return grown.get("bytes.verbs") > 0 && grown.get("bytes.fallback") == 0;
  }

  /** Removes the shuffles, and returns the first holdings that are as wanted, or else the last. */
  private static Map<String, Long> settled(TestCluster cluster, Predicate<Map<String, Long>> wanted)
      throws InterruptedException {
    Instant end = Instant.now().plus(SETTLING);
    while (true) {
      Executors.await(cluster.context(), EXECUTORS);
      cluster.removeShuffles();
      Map<String, Long> held = Holdings.of(cluster);
      if (wanted.test(held) || Instant.now().isAfter(end)) {
        return held;
      }
      Thread.sleep(2000);
    }
  }

  private static boolean isIdle(Map<String, Long> held) {
    return Holdings.LEVELS.stream().allMatch(name -> held.get(name) == 0);
  }

  private static Map<String, Long> grownSince(Map<String, Long> before, Map<String, Long> now) {
    Map<String, Long> grown = Executors.growth(before, now);
    grown.values().removeIf(growth -> growth <= 0);
    return grown;
  }

  private static Map<String, Long> survivorsCounters(TestCluster cluster) {
    Executors.await(cluster.context(), EXECUTORS);
    return cluster.countersByExecutor().get(SoakFault.SURVIVOR);
  }

  private static TestCluster start() {
    String deadline = SoakFault.DEADLINE.toSeconds() + "s";
    return TestCluster.verbs()
        .executors(EXECUTORS)
        .coresPerExecutor(2)
        .set("spark.locality.wait", "0")
        .set("spark.shuffle.reduceLocality.enabled", "false")
        // Small buffers, since an emulated guest is slow to clear one for every block.
        .set("spark.io.compression.lz4.blockSize", "4k")
        .set("spark.shuffle.io.maxRetries", "0")
        // The cleaner would otherwise fall behind whenever an executor is paused.
        .set("spark.cleaner.referenceTracking.blocking", "false")
        .unset("spark.shuffle.rdma.fallback.enabled")
        .set("spark.shuffle.rdma.maxPinnedBytes", SoakLoad.PIN_BUDGET + "b")
        .set("spark.shuffle.rdma.bufferPoolBytes", "4m")
        .set("spark.shuffle.rdma.stagingBytes", "1m")
        .set("spark.shuffle.rdma.connectTimeout", deadline)
        .set("spark.shuffle.rdma.readTimeout", deadline)
        .set("spark.shuffle.rdma.leaseTimeout", deadline)
        .set("spark.shuffle.rdma.idleTimeout", "15s")
        .set("spark.shuffle.rdma.retryAfter", "1s")
        .start();
  }
}
