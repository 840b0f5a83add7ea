package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.testing.TwoHosts;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Dynamic allocation on two hosts, each with Spark's shuffle service and the host service. */
@TwoHosts
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class ServiceAcrossHostsTest {
  private static final Blobs BLOBS = new Blobs(4, 4, 16, 32 << 10);

  @Test
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void newExecutorsReadAllThatReleasedOnesWroteByRdma() throws Exception {
    SparkConf conf =
        Standalone.application()
            .set("spark.shuffle.rdma.fallback.enabled", "false")
            .set("spark.shuffle.service.enabled", "true")
            .set("spark.shuffle.readHostLocalDisk", "false")
            .set("spark.shuffle.compress", "false")
            .set("spark.shuffle.reduceLocality.enabled", "false")
            .set("spark.dynamicAllocation.enabled", "true")
            .set("spark.dynamicAllocation.executorIdleTimeout", "60s")
            .set("spark.task.maxFailures", "1");
    try (Standalone cluster = new Standalone("-Dspark.shuffle.service.enabled=true")) {
      cluster.startHostServices();
      try (JavaSparkContext context = new JavaSparkContext(conf)) {
        List<String> mapHosts = new CopyOnWriteArrayList<>();
        context
            .sc()
            .addSparkListener(
                new SparkListener() {
                  @Override
                  public void onTaskEnd(SparkListenerTaskEnd task) {
                    if (task.taskType().equals("ShuffleMapTask")) {
                      mapHosts.add(task.taskInfo().host());
                    }
                  }
                });
        Set<String> writers = startTwoExecutors(context);
        JavaPairRDD<Integer, byte[]> shuffled = BLOBS.shuffle(context);
        Blobs.write(shuffled);
        Poll.until("all writers are released", () -> Executors.live(context).isEmpty());
        assertThat(startTwoExecutors(context)).doesNotContainAnyElementsOf(writers);

        List<Guest> guests = List.of(Guest.here(), Guest.peer());
        List<Long> before = guests.stream().map(Guest::packetsReceived).toList();
        BLOBS.assertComplete(
            shuffled.mapPartitions(part -> BLOBS.check(part).iterator()).collect());
        Map<String, Long> counters = Executors.counters(context);
        List<Long> packets =
            List.of(
                guests.get(0).packetsReceived() - before.get(0),
                guests.get(1).packetsReceived() - before.get(1));
        System.out.printf("%s packets; %s%n", packets, counters);

        assertThat(counters.get("bytes.service"))
            .isGreaterThan(BLOBS.bytes())
            .isEqualTo(counters.get("bytes.verbs"))
            .isEqualTo(counters.get("bytes.direct"));
        assertThat(counters)
            .containsEntry("bytes.fallback", 0L)
            .containsEntry("bytes.local", 0L)
            .containsEntry("unexpectedErrors", 0L);
        assertThat(counters.get("connects")).as("each reducer to each service").isEqualTo(4);
        assertThat(mapHosts)
            .hasSize(BLOBS.maps())
            .contains(guests.get(0).hostName(), guests.get(1).hostName());
        assertThat(packets.get(0) + packets.get(1))
            .isBetween(BLOBS.bytes() / 4096, BLOBS.bytes() / 4096 * 3 / 2);
      }
    }
  }

  /** Spark asks for executors while tasks wait, and these tasks end only when both have come. */
  private static Set<String> startTwoExecutors(JavaSparkContext context) {
    context.setInterruptOnCancel(true);
    JavaFutureAction<Void> demand =
        context.parallelize(List.of(0, 1), 2).foreachAsync(unused -> Thread.sleep(Long.MAX_VALUE));
    Executors.await(context, 2);
    demand.cancel(true);
    return Executors.onEach(context, Executors::localCounters).keySet();
  }
}
