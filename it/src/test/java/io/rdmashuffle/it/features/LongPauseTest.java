package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.harness.Placed;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.rdma.Processes;
import io.rdmashuffle.testing.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** With no fallback to turn to, a pause that Spark is set to tolerate must not fail a fetch. */
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class LongPauseTest {
  /** Longer than the plugin's own deadlines for a READ and a connection together. */
  private static final Duration PAUSE = Duration.ofSeconds(55);

  @Test
  void readersWaitForAPausedOwnerWhetherConnectedOrNot() {
    try (TestCluster cluster =
        Placed.enforcedIn(Checks.tcp())
            .executors(3)
            .set("spark.network.timeout", "300s")
            .set("spark.task.maxFailures", "1")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .start()) {
      Route connected = new Route(cluster.context(), "0", "1");
      Route stranger = new Route(cluster.context(), "0", "2");
      JavaPairRDD<Long, byte[]> shuffled = connected.shuffled(Pairs.SMALL);
      String expected = Pairs.SMALL.answerWithoutSpark();
      assertThat(connected.answer(shuffled)).isEqualTo(expected);

      List<CompletableFuture<String>> answers = new ArrayList<>();
      Processes.whileStopped(
          cluster.executorPids().get("0"),
          () -> {
            for (Route route : List.of(connected, stranger)) {
              answers.add(
                  CompletableFuture.supplyAsync(
                      () -> route.answer(shuffled), work -> new Thread(work).start()));
            }
            CompletableFuture.anyOf(answers.get(0), answers.get(1))
                .completeOnTimeout("", PAUSE.toSeconds(), TimeUnit.SECONDS)
                .join();
            assertThat(answers).noneMatch(CompletableFuture::isDone);
          });

      assertThat(answers.stream().map(CompletableFuture::join)).containsExactly(expected, expected);
      Checks.assertCarried(cluster.counters(), "tcp");
    }
  }
}
