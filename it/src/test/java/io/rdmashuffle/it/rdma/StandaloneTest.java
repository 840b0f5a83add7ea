package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Tags;
import io.rdmashuffle.testing.TwoHosts;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two hosts whose names resolve to a network without RDMA, and a driver that has no device. */
@TwoHosts
@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class StandaloneTest {
  private static final Blobs BLOBS = new Blobs(2, 2, 16, 32 << 10);

  /** Fails unless the job's result is right and every remote byte was direct. */
  public static final class Driver {
    public static void main(String[] unused) {
      assertThat(new File("/dev/infiniband")).isEmptyDirectory();
      try (JavaSparkContext context = new JavaSparkContext(Standalone.application())) {
        Executors.await(context, 2);
        Map<String, String> hosts =
            Executors.onEach(context, () -> SparkEnv.get().blockManager().blockManagerId().host());
        assertThat(hosts.values())
            .containsExactlyInAnyOrder(Guest.here().hostName(), Guest.peer().hostName());

        BLOBS.run(context);

        Map<String, Long> counters = Executors.counters(context);
        assertThat(counters.get("bytes.direct")).isEqualTo(counters.get("bytes.verbs"));
        assertThat(counters)
            .containsEntry("blocks.direct", 2L)
            .containsEntry("bytes.fallback", 0L)
            .containsEntry("unexpectedErrors", 0L);
        assertThat(Processes.lines(ProcessHandle.current().pid(), "maps"))
            .noneMatch(line -> line.contains("libibverbs"));
      }
    }
  }

  @Test
  void shufflesByRdmaWithOnlyTheManagerSet() {
    List<String> driver =
        new ArrayList<>(
            List.of("sh", "-c", "exec " + UnequalExecutors.WITHOUT_DEVICES + " \"$@\"", "sh"));
    driver.addAll(List.of(Child.javaCommand(List.of(), Driver.class)));
    long here = Guest.here().packetsReceived();
    long peer = Guest.peer().packetsReceived();
    try (Standalone cluster = new Standalone();
        Child child = Child.start(driver.toArray(String[]::new))) {
      child.withDeadline(Duration.ofMinutes(8)).awaitSuccess();

      long packetsEachWay = BLOBS.bytes() / 4 / 4096;
      assertThat(Guest.here().packetsReceived() - here).isGreaterThan(packetsEachWay);
      assertThat(Guest.peer().packetsReceived() - peer).isGreaterThan(packetsEachWay);
      for (Guest guest : List.of(Guest.here(), Guest.peer())) {
        assertThat(Standalone.executorLogs(guest))
            .contains("listens on [verbs " + guest.address().getHostAddress());
      }
    }
  }
}
