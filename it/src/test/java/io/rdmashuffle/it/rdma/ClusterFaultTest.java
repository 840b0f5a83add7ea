package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.testing.TwoHosts;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkEnv;
import org.apache.spark.Success$;
import org.apache.spark.TaskEndReason;
import org.apache.spark.TaskKilled;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Faults in the middle of a job's reads, mildest first, in one application across two guests. */
@TwoHosts
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterFaultTest {
  private static final String DROP_RDMA =
      "nft 'add table inet fault; add chain inet fault in { type filter hook input priority 0; };"
          + " add rule inet fault in udp dport 4791 drop'";

  private static final String PASS_RDMA = "nft delete table inet fault";
  private static final String DELETE_DEVICES =
      "for device in $RDMA_BED_DEVICES; do rdma link delete $device; done";
  private static final String ADD_DEVICES =
      "for n in 0 1; do rdma link add rxe$n type rxe netdev link$n; done; chmod 666 /dev/infiniband/*";
  private static final Blobs PROBE = new Blobs(2, 2, 1, 1024);
  private static final List<SparkListenerTaskEnd> ENDED = new CopyOnWriteArrayList<>();

  private static Standalone cluster;
  private static JavaSparkContext context;
  private static Map<String, Long> counters;

  @BeforeAll
  static void start() {
    cluster = new Standalone();
    context =
        new JavaSparkContext(
            Standalone.application()
                .set("spark.shuffle.reduceLocality.enabled", "false")
                .set("spark.shuffle.io.maxRetries", "0")
                .set("spark.shuffle.rdma.connectTimeout", "5s")
                .set("spark.shuffle.rdma.readTimeout", "15s")
                .set("spark.shuffle.rdma.retryAfter", "1s"));
    context
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                ENDED.add(end);
              }
            });
    Executors.await(context, 2);
    counters = Executors.counters(context);
    awaitRdma();
  }

  @AfterAll
  static void stop() {
    try (Standalone daemons = cluster;
        JavaSparkContext application = context) {
      for (Guest guest : List.of(Guest.here(), Guest.peer())) {
        assertThat(Standalone.executorLogs(guest)).doesNotContain("Unexpected", "fatal error");
      }
    }
  }

  @AfterEach
  void nothingUnexpectedHappened() {
    if (!context.sc().isStopped()) {
      counters = Executors.counters(context);
      assertThat(counters).containsEntry("unexpectedErrors", 0L);
      failures();
      ENDED.clear();
    }
  }

  @Test
  @Order(1)
  void twoPercentLossWithDelay() throws Exception {
    String links = "for link in $RDMA_BED_LINKS; do tc %s; done";
    try (HeldJob job = new HeldJob(context);
        Undo here = lossy(Guest.here(), links);
        Undo peer = lossy(Guest.peer(), links)) {
      job.finish();
      assertThat(
              Guest.peer().shell(links.formatted("-s qdisc show dev $link"))
                  + Guest.here().shell(links.formatted("-s qdisc show dev $link")))
          .containsPattern("dropped [1-9]");
    }
    assertThat(growth()).containsEntry("blocks.direct", 16L).containsEntry("blocks.fallback", 0L);
    assertThat(failures()).isEmpty();
  }

  private static Undo lossy(Guest guest, String links) {
    return change(
        guest,
        links.formatted("qdisc add dev $link root netem loss 2% delay 5ms"),
        links.formatted("qdisc del dev $link root"));
  }

  @Test
  @Order(2)
  void theLinksGoDownAndComeUpAgain() throws Exception {
    String links = "for link in $RDMA_BED_LINKS; do ip link set $link %s; done";
    fallsBackDuring(links.formatted("down"), links.formatted("up"));
    HeldJob.BLOBS.run(context);
    assertThat(failures()).isEmpty();
    // Soft-RoCE connects nothing more on such a device, for any program, until it is made anew.
    Guest.peer().shell(DELETE_DEVICES + "; " + ADD_DEVICES);
    killExecutorOnPeer(executorOnPeer());
    Executors.await(context, 2);
    awaitRdma();
  }

  @Test
  @Order(3)
  void allRdmaPacketsAreDroppedWhileTcpWorks() throws Exception {
    fallsBackDuring(DROP_RDMA, PASS_RDMA);
    awaitRdma();
  }

  @Test
  @Order(4)
  void tasksAreKilledWhileTheyWaitForReads() throws Exception {
    context.setLocalProperty("spark.job.interruptOnCancel", "true");
    try (HeldJob job = new HeldJob(context);
        Undo drop = change(Guest.peer(), DROP_RDMA, PASS_RDMA)) {
      resumeUntilReadsAreLost(job);
      job.result.cancel(true);
      Poll.until("both tasks have ended", () -> failures().size() == 2);
      assertThat(failures()).hasOnlyElementsOfType(TaskKilled.class);
    }
    Poll.until("the pools are free", () -> Executors.counters(context).get("pool.usedBytes") == 0);
    assertThat(growth()).as("no task waited for its READs").containsEntry("blocks.fallback", 0L);
    awaitRdma();
  }

  @Test
  @Order(5)
  void theDevicesAreDeleted() throws Exception {
    fallsBackDuring(DELETE_DEVICES, ADD_DEVICES);
    assertThat(Standalone.executorLogs(Guest.peer())).contains("rxe0 was removed");
    HeldJob.BLOBS.run(context);
    assertThat(failures()).isEmpty();
  }

  @Test
  @Order(6)
  void theOwnerIsKilled() throws Exception {
    // Only a new executor opens the devices that have come back.
    killExecutorOnPeer(executorOnPeer());
    Executors.await(context, 2);
    awaitRdma();
    Map.Entry<String, Long> owner = executorOnPeer();
    failures();
    ENDED.clear();

    try (HeldJob job = new HeldJob(context)) {
      failures();
      SparkListenerTaskEnd map =
          ENDED.stream()
              .filter(end -> end.taskType().equals("ShuffleMapTask"))
              .filter(end -> end.taskInfo().executorId().equals(owner.getKey()))
              .findFirst()
              .orElseThrow();
      Guest.peer().shell("kill -KILL " + owner.getValue());
      job.finish();

      SparkListenerTaskEnd failed =
          ENDED.stream().filter(end -> end.reason() instanceof FetchFailed).findAny().orElseThrow();
      FetchFailed failure = (FetchFailed) failed.reason();
      assertThat(failure.bmAddress().executorId()).isEqualTo(owner.getKey());
      assertThat(failure.mapId()).isEqualTo(map.taskInfo().taskId());
      assertThat(failure.mapIndex()).isEqualTo(map.taskInfo().index());
      assertThat(failure.reduceId() / 8).isEqualTo(failed.taskInfo().index());
    }
    Executors.await(context, 2);
    awaitRdma();
  }

  @Test
  @Order(7)
  void theContextIsStoppedWhileTasksWaitForReads() throws Exception {
    try (HeldJob job = new HeldJob(context);
        Undo drop = change(Guest.peer(), DROP_RDMA, PASS_RDMA)) {
      resumeUntilReadsAreLost(job);
      context.stop();
      Poll.until("the job has failed", job.result::isDone);
      for (Guest guest : List.of(Guest.here(), Guest.peer())) {
        Poll.until(
            "the executor has let go of its queue pairs and regions",
            () -> !guest.shell("rdma resource show qp; rdma resource show mr").contains(" pid "));
      }
    }
  }

  /** The fault is on the peer. No task fails, so no stage is recomputed. */
  private static void fallsBackDuring(String fault, String repair) throws Exception {
    try (HeldJob job = new HeldJob(context);
        Undo undo = change(Guest.peer(), fault, repair)) {
      job.finish();
    }
    Map<String, Long> grown = growth();
    assertThat(grown.get("blocks.direct")).isPositive();
    assertThat(grown.get("blocks.fallback")).isPositive();
    assertThat(grown.get("blocks.direct") + grown.get("blocks.fallback")).isEqualTo(16);
    assertThat(failures()).isEmpty();
  }

  private static void resumeUntilReadsAreLost(HeldJob job) throws Exception {
    Guest here = Guest.here();
    long sent = packetsSent(here);
    job.resume();
    Poll.until("a READ has been sent", () -> packetsSent(here) > sent);
  }

  private static long packetsSent(Guest guest) {
    return guest.devices().stream().mapToLong(each -> guest.counter(each, "sent_pkts")).sum();
  }

  /** Runs small jobs until one moves a block by RDMA in each direction. */
  private static void awaitRdma() {
    Poll.until(
        "RDMA is in use",
        () -> {
          counters = Executors.counters(context);
          PROBE.run(context);
          return growth().get("blocks.direct") == 2;
        });
    counters = Executors.counters(context);
  }

  /** Its id and its pid. */
  private static Map.Entry<String, Long> executorOnPeer() {
    String host = Guest.peer().hostName();
    Map<String, Long> pids =
        Executors.onEach(
            context,
            () ->
                SparkEnv.get().blockManager().blockManagerId().host().equals(host)
                    ? ProcessHandle.current().pid()
                    : 0L);
    return pids.entrySet().stream().filter(each -> each.getValue() > 0).findAny().orElseThrow();
  }

  private static void killExecutorOnPeer(Map.Entry<String, Long> executor) {
    Guest.peer().shell("kill -KILL " + executor.getValue());
    Poll.until("Spark knows", () -> !Executors.live(context).contains(executor.getKey()));
  }

  private static Map<String, Long> growth() {
    return Executors.growth(counters, Executors.counters(context));
  }

  /** Why tasks have failed in this test, once the listener has heard of all that have ended. */
  private static List<TaskEndReason> failures() {
    try {
      context.sc().listenerBus().waitUntilEmpty(60_000);
    } catch (TimeoutException e) {
      throw new AssertionError(e);
    }
    return ENDED.stream()
        .map(SparkListenerTaskEnd::reason)
        .filter(reason -> !(reason instanceof Success$))
        .toList();
  }

  private static Undo change(Guest guest, String script, String undo) {
    guest.shell(script);
    return () -> guest.shell(undo);
  }

  private interface Undo extends AutoCloseable {
    @Override
    void close();
  }
}
