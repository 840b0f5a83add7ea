package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Eight tasks at a time, each with three open readers, on pools that hold two or three blocks. */
@Tag(Tags.CLUSTER)
class SmallPoolTest {
  private static final Pairs SIDE = new Pairs(8, 16, 160, 10_000, 1);
  private static final long POOL_BYTES = 256 << 10;

  /** Below what one round moves. Buffers for local reads are made on demand, up to 8 MiB each. */
  private static final long MAX_GROWTH_BYTES = 16 << 20;

  private record Interleaved() implements Job {
    @Override
    public String run(SparkSession spark) {
      JavaSparkContext context = Job.contextOf(spark);
      JavaRDD<Long> hashes = SIDE.shuffled(context).map(Pairs::hash);
      for (int seed = 2; seed <= 3; seed++) {
        JavaRDD<Long> other = SIDE.withSeed(seed).shuffled(context).map(Pairs::hash);
        hashes = hashes.zip(other).map(both -> both._1() + both._2());
      }
      return Pairs.sum(hashes.mapPartitions(rows -> Pairs.digest(rows, SmallPoolTest::slowly)));
    }
  }

  @Test
  void finishesWithoutDeadlockOrGrowth() {
    Job job = new Interleaved();
    Stock.prepare(job);
    try (TestCluster cluster =
        Checks.tcp()
            .coresPerExecutor(4)
            .set("spark.shuffle.rdma.bufferPoolBytes", Long.toString(POOL_BYTES))
            .start()) {
      Checks.assertDirect(Checks.likeStock(cluster, job), "tcp");
      long nativeBytes = nativeBytes(cluster);
      for (int round = 0; round < 2; round++) {
        Checks.assertDirect(Checks.likeStock(cluster, job), "tcp");
      }
      // These tasks end with most of their blocks unread.
      assertThat(
              SIDE.shuffled(cluster.context())
                  .mapPartitions(rows -> List.of(rows.next()._1()).iterator())
                  .count())
          .isEqualTo(SIDE.reducers());

      Checks.awaitEmptyPools(cluster.context());
      Map<String, Long> counters = cluster.counters();
      assertThat(counters.get("bytes.copiedToHeap") + counters.get("bytes.overflowed"))
          .as("bytes that found no room")
          .isPositive();
      assertThat(counters)
          .containsEntry("pool.bytes", 2 * POOL_BYTES)
          .containsEntry("unexpectedErrors", 0L);
      assertThat(nativeBytes(cluster) - nativeBytes).isLessThan(MAX_GROWTH_BYTES);
    }
  }

  private static long slowly(long hash) {
    if (TaskContext.getPartitionId() % 4 == 0) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(4));
    }
    return hash;
  }

  private static long nativeBytes(TestCluster cluster) {
    Map<String, Long> byExecutor =
        Executors.onEach(
            cluster.context(),
            () ->
                ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                    .filter(pool -> pool.getName().equals("direct"))
                    .mapToLong(BufferPoolMXBean::getMemoryUsed)
                    .sum());
    return byExecutor.values().stream().mapToLong(Long::longValue).sum();
  }
}
