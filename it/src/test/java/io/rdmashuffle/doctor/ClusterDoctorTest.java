package io.rdmashuffle.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.doctor.Finding.Status;
import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.util.List;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.CLUSTER)
class ClusterDoctorTest {
  /** With settings that a cluster may well have, and that a barrier job cannot run under. */
  @Test
  void runsThroughSparkSubmit() throws IOException {
    try (Child child =
        Child.start(
            SparkHome.get().path().resolve("bin/spark-submit").toString(),
            "--master=local-cluster[2,2,1024]",
            "--conf=spark.ui.enabled=false",
            "--conf=spark.dynamicAllocation.enabled=true",
            "--conf=spark.serializer=org.apache.spark.serializer.KryoSerializer",
            "--conf=spark.shuffle.rdma.transports=tcp",
            "--conf=spark.shuffle.rdma.tcp.bindAddress=127.0.0.1",
            PluginJar.path().toString(),
            "doctor",
            "--executors=2",
            "--json")) {
      String output = child.awaitSuccess();
      JsonNode json = new ObjectMapper().readTree(output.substring(output.indexOf("{\"version\"")));
      assertThat(json.get("pairs").findValuesAsText("from")).containsExactly("0", "1");
      assertThat(json.get("pairs").findValuesAsText("status")).doesNotContain("fail");
      assertThat(json.get("checks").toString())
          .contains("tcp, which is not RDMA", "2 of 2 pairs of 2 executors, on ");
    }
  }

  @Test
  @Tag(Tags.FULL)
  void aDeadRankEndsItWithAnError() {
    try (TestCluster cluster =
        TestCluster.stock().set("spark.shuffle.rdma.transports", "tcp").start()) {
      ProcessHandle victim = ProcessHandle.of(cluster.executorPids().get("1")).orElseThrow();
      cluster
          .context()
          .sc()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onTaskStart(SparkListenerTaskStart event) {
                  victim.destroyForcibly();
                }
              });
      Diagnosis diagnosis = examine(cluster, 15);
      assertThat(diagnosis.verdict()).isEqualTo(Status.FAIL);
      assertThat(Text.of(diagnosis)).contains("An executor died", "barrier");
    }
  }

  private static Diagnosis examine(TestCluster cluster, int timeoutSeconds) {
    List<String> words = List.of("doctor", "--executors=2", "--timeout=" + timeoutSeconds);
    Diagnosis diagnosis = ClusterJob.examine(cluster.context(), Arguments.parse(words, "cluster"));
    System.out.println(Text.of(diagnosis));
    return diagnosis;
  }
}
