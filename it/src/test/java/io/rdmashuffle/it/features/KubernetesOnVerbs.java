package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.host.CgroupLimit;
import io.rdmashuffle.it.harness.KubernetesNode;
import io.rdmashuffle.it.harness.Manual;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.RequiresRdma;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Needs a cluster, so only {@code it/checks/full/kubernetes} runs it. */
@RequiresRdma
@Timeout(value = 25, unit = TimeUnit.MINUTES)
class KubernetesOnVerbs {
  private static final int POD_MIB = 512 + 384;

  @TempDir Path work;
  private KubernetesNode node;

  @BeforeEach
  void openShell() throws IOException {
    node = new KubernetesNode(work);
  }

  @Test
  void shuffles() throws IOException {
    long packets = Guest.here().packetsReceived();

    String log =
        node.run(
            manualsCommand()
                .replace(
                    PluginJar.path().getFileName() + " doctor",
                    "--conf spark.shuffle.compress=false --class '%s' %s small large"
                        .formatted(
                            SmallThenLarge.class.getName(), Project.path("it/target/jobs.jar"))));

    Map<String, Long> small = countersAfter(Pairs.SMALL, "small");
    Map<String, Long> large = countersAfter(SmallThenLarge.LARGE, "large");
    System.out.printf(
        "Small: %d bytes direct. Large: %d direct, %d staged, %d local%n",
        small.get("bytes.direct"),
        large.get("bytes.direct"),
        large.get("bytes.staged"),
        large.get("bytes.local"));
    assertThat(log.lines().filter(line -> line.matches("(Uid|CapEff):.*")).distinct())
        .containsExactly("Uid:\t185\t185\t185\t185", "CapEff:\t0000000000000000");
    Checks.assertDirect(small, "verbs");
    Checks.assertCarried(large, "verbs");
    assertThat(large.get("bytes.staged")).isPositive();
    assertThat(large.get("bytes.verbs") + large.get("bytes.local"))
        .as("more than both pods' limits together")
        .isGreaterThan(2L * POD_MIB << 20);
    assertThat(Guest.here().packetsReceived() - packets)
        .isGreaterThan(large.get("bytes.verbs") / 4096);
    List<KubernetesNode.Pod> pods = node.takePods();
    assertThat(pods).hasSize(2);
    for (KubernetesNode.Pod pod : pods) {
      assertThat(pod.json().at("/spec/containers/0/resources/limits/memory").asText())
          .isEqualTo(POD_MIB + "Mi");
      assertThat(pod.json().at("/status/containerStatuses/0/state/terminated/reason").asText())
          .isEqualTo("Completed");
      assertThat(pod.log()).contains("from the memory overhead");
      assertThat(Checks.pluginWarnings(pod.log())).isEmpty();
    }
  }

  @Test
  void theClusterDoctorPasses() throws IOException {
    String report = node.run(manualsCommand());

    assertThat(node.takePods()).hasSize(2);
    assertReady(report);
  }

  /** As the Spark Operator would submit it. */
  @Test
  void theDoctorPassesInClusterMode() throws IOException {
    node.run(
        manualsCommand()
            .replace(
                PluginJar.path().getFileName().toString(),
                "--deploy-mode cluster --class io.rdmashuffle.cli.Main local://"
                    + PluginJar.path()));

    List<KubernetesNode.Pod> pods = node.takePods();
    assertThat(pods).hasSize(3);
    assertReady(pods.stream().map(KubernetesNode.Pod::log).collect(Collectors.joining()));
  }

  private static void assertReady(String report) {
    assertThat(report).contains("Verdict: ready").doesNotContain("FAIL");
  }

  @Test
  void theDoctorNamesWhatAPodLacks() throws IOException {
    String doctor = "java -XX:TieredStopAtLevel=1 -jar " + PluginJar.path() + " doctor";

    assertThat(inPod("", "", doctor))
        .containsPattern("FAIL +devices .*uverbs0 is missing.*device plugin");
    assertThat(
            inPod(
                "volumes: [{name: rdma, hostPath: {path: /dev/infiniband}}],",
                "volumeMounts: [{name: rdma, mountPath: /dev/infiniband}],",
                doctor))
        .containsPattern("FAIL +devices .*uverbs0 is visible, but .* denies it.*device plugin");
    assertThat(
            inPod(
                "runtimeClassName: rdma,",
                "securityContext: {capabilities: {add: [IPC_LOCK]}},",
                "prlimit --memlock=8388608 " + doctor))
        .containsPattern("OK +devices")
        .containsPattern("FAIL +memlock .*IPC_LOCK, which does nothing.*LimitMEMLOCK");
  }

  @Test
  void aPrivilegedPodFindsItsLimit() throws IOException {
    String printer =
        "java -cp %s:%s %s"
            .formatted(
                PluginJar.path(),
                Project.path("it/target/test-classes"),
                LimitPrinter.class.getName().replace("$", "\\$"));

    assertThat(inPod("", "securityContext: {privileged: true},", printer))
        .contains("at the top: false; found: " + (512 << 20));
  }

  /** What a command prints in a pod of 512 MiB, which has these further fields. */
  private String inPod(String ofPod, String ofContainer, String command) throws IOException {
    Files.writeString(
        work.resolve("pod.yaml"),
        """
        apiVersion: v1
        kind: Pod
        metadata: {generateName: check-}
        spec: {hostNetwork: true, restartPolicy: Never, %s containers: [{name: check, %s
          image: %s, imagePullPolicy: Never, resources: {limits: {memory: 512Mi}},
          args: [sh, -c, '%s']}]}
        """
            .formatted(ofPod, ofContainer, KubernetesNode.IMAGE, command));
    node.run("kubectl create --validate=false --filename pod.yaml");
    return node.takePods().get(0).log();
  }

  public static final class LimitPrinter {
    public static void main(String[] unused) {
      System.out.printf(
          "at the top: %s; found: %d%n",
          Files.exists(Path.of("/sys/fs/cgroup/memory.max")), CgroupLimit.ofThisProcess().bytes());
    }
  }

  private static String manualsCommand() {
    return Manual.block("kubernetes.md", "Run a job", "sh");
  }

  private Map<String, Long> countersAfter(Pairs job, String file) throws IOException {
    SubmittedJob.Report report = SubmittedJob.read(work.resolve(file));
    assertThat(report.answer()).isEqualTo(job.answerWithoutSpark());
    return report.counters();
  }

  /** A driver that reports on each of two shuffles, to the files that its arguments name. */
  public static final class SmallThenLarge {
    static final Pairs LARGE = new Pairs(58, 8, 512, 64 << 10, 1);

    public static void main(String[] arguments) throws IOException {
      try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
        Executors.await(context, 2);
        Executors.onEach(context, () -> Files.readString(Path.of("/proc/self/status")))
            .values()
            .forEach(System.out::println);
        report(context, Pairs.SMALL, arguments[0]);
        report(context, LARGE, arguments[1]);
      }
    }

    private static void report(JavaSparkContext context, Pairs job, String file)
        throws IOException {
      String answer = Pairs.answer(job.shuffled(context));
      SubmittedJob.write(Path.of(file), answer, Executors.counters(context));
    }
  }
}
