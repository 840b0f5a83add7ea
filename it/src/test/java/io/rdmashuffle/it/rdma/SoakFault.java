package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Poll;
import java.io.File;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.LongAccumulator;

/** What {@link SoakTest} does to its cluster. */
enum SoakFault {
  PAUSE {
    @Override
    boolean strike(TestCluster cluster, Random random) {
      List<Long> pids = List.copyOf(livePids(cluster).values());
      long pid = pids.get(random.nextInt(pids.size()));
      // Some pauses outlast the deadlines of READs and leases, and some do not.
      Duration pause = Duration.ofMillis(random.nextLong(2 * DEADLINE.toMillis()));
      Processes.whileStopped(pid, () -> LockSupport.parkNanos(pause.toNanos()));
      return true;
    }
  },

  /** Other faults go on while the replacement starts, which takes minutes under emulation. */
  KILL {
    @Override
    boolean strike(TestCluster cluster, Random random) {
      Map<String, Long> pids = livePids(cluster);
      if (pids.size() < EXECUTORS) {
        return false;
      }
      List<String> mortal = pids.keySet().stream().filter(id -> !id.equals(SURVIVOR)).toList();
      String victim = mortal.get(random.nextInt(mortal.size()));
      // Its counters go with it.
      assertThat(cluster.counters()).containsEntry("unexpectedErrors", 0L);
      Processes.signal(pids.get(victim), "KILL");
      Poll.until("Spark knows", () -> !Executors.live(cluster.context()).contains(victim));
      return true;
    }
  },

  /** By reducers that have a row and still have blocks to read. Their answer must be right too. */
  BREAK_QUEUE_PAIRS {
    @Override
    boolean strike(TestCluster cluster, Random random) {
      Blobs blobs = LONG_READS;
      int culprit = random.nextInt(blobs.partitions());
      long connects = cluster.counters().get("connects");
      LongAccumulator broken = cluster.context().sc().longAccumulator();
      blobs.assertComplete(
          blobs
              .shuffle(cluster.context())
              .mapPartitions(
                  rows -> {
                    if (rows.hasNext() && TaskContext.getPartitionId() == culprit) {
                      broken.add(OwnQueuePairs.breakAll());
                    }
                    return blobs.check(rows).iterator();
                  })
              .collect());
      return broken.sum() > 0 && cluster.counters().get("connects") > connects;
    }
  },

  CANCEL {
    @Override
    boolean strike(TestCluster cluster, Random random) throws Exception {
      JavaSparkContext context = cluster.context();
      File unread = Files.createTempFile("soak", null).toFile();
      context.setLocalProperty("spark.job.interruptOnCancel", "" + random.nextBoolean());
      JavaFutureAction<Void> job =
          LONG_READS
              .shuffle(context)
              .foreachAsync(
                  row -> {
                    Files.deleteIfExists(unread.toPath());
                    Thread.sleep(500);
                  });
      Poll.until("a reducer has a row", () -> !unread.exists() || job.isDone());
      assertThat(unread).doesNotExist();
      return job.cancel(true);
    }
  };

  static final int EXECUTORS = 3;

  /** The plugin's deadlines in the soak. */
  static final Duration DEADLINE = Duration.ofSeconds(10);

  /** Never killed, so that it shows whatever leaks over the whole run. */
  static final String SURVIVOR = "0";

  private static final Blobs LONG_READS = new Blobs(6, 2, 16, 32 << 10);

  /** Tells whether the fault really happened. */
  abstract boolean strike(TestCluster cluster, Random random) throws Exception;

  private static Map<String, Long> livePids(TestCluster cluster) {
    Map<String, Long> pids = cluster.executorPids();
    pids.keySet().retainAll(Executors.live(cluster.context()));
    return pids;
  }
}
