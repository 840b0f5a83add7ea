package io.rdmashuffle.it.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Tags;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
class TestClusterTest {
  @Test
  void runsAJobAndExposesItsExecutors() {
    TestCluster cluster =
        TestCluster.stock()
            .set("spark.sql.shuffle.partitions", "4")
            .executorEnvironment("GREETING", "hello")
            .start();
    Map<String, Long> pids;
    try (cluster) {
      assertThat(cluster.session().range(100).selectExpr("id % 2").distinct().collectAsList())
          .extracting((Row row) -> row.getLong(0))
          .containsExactlyInAnyOrder(0L, 1L);
      pids = Executors.onEach(cluster.context(), TestClusterTest::greetAndGivePid);
      assertThat(cluster.executorPids()).hasSize(2).isEqualTo(pids);
      assertThat(Executors.onEach(cluster.context(), TestClusterTest::versions).values())
          .containsOnly(versions());
      assertThat(cluster.counters()).isEmpty();
    }
    pids.forEach(
        (id, pid) -> {
          assertThat(ProcessHandle.of(pid)).isEmpty();
          assertThat(cluster.executorLogs().get(id)).contains("hello from " + pid);
        });
  }

  @Test
  void showsTheLogOfAnExecutorThatCannotStart() {
    TestCluster.Builder builder =
        TestCluster.stock().set("spark.executor.extraJavaOptions", "-Xss1k");
    assertThatIllegalStateException()
        .isThrownBy(() -> builder.start().close())
        .withMessageContaining("stack size specified is too small");
  }

  private static long greetAndGivePid() {
    long pid = ProcessHandle.current().pid();
    System.err.println(System.getenv("GREETING") + " from " + pid);
    return pid;
  }

  private static String versions() {
    return org.apache.spark.package$.MODULE$.SPARK_VERSION() + " on " + Runtime.version();
  }
}
