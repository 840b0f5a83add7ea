package io.rdmashuffle.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A user's shell beside the cluster of it/lib/kubernetes/node, with the manual's settings. */
public final class KubernetesNode {
  public static final String IMAGE = "spark-rdma";
  private static final Duration DEADLINE = Duration.ofMinutes(15);

  private final Path work;
  private final Path logs =
      Path.of(
          Objects.requireNonNull(
              System.getenv("KUBERNETES_LOGS"), "Run this test with it/checks/full/kubernetes"));
  private final String home = System.getenv("SPARK_HOME");
  private final String classPath =
      String.join(
          ":",
          System.getProperty("rdmashuffle.test.kubernetesModule") + "/*",
          PluginJar.path().toString(),
          Project.path("it/target/test-classes").toString(),
          Project.path("it/target/classes").toString());

  /** Commands will run in {@code work}, which gets a copy of the jar. */
  public KubernetesNode(Path work) throws IOException {
    this.work = work;
    Files.copy(PluginJar.path(), work.resolve(PluginJar.path().getFileName()));
    Files.write(
        work.resolve("spark-defaults.conf"),
        List.of(
            Manual.block("kubernetes.md", "Run a job", "properties")
                .replace(" conf/", " " + Project.path("conf") + "/"),
            "spark.shuffle.rdma.fallback.enabled false",
            "spark.task.maxFailures 1",
            "spark.locality.wait 0",
            "spark.executor.memory 512m",
            "spark.kubernetes.executor.deleteOnTermination false",
            // The rest stands in for a real image, a pod network and a service account, and spares
            // an emulated guest time.
            environmentOfPods("spark.executorEnv."),
            environmentOfPods("spark.kubernetes.driverEnv."),
            "spark.kubernetes.driver.master " + System.getenv("KUBERNETES_API"),
            "spark.kubernetes.driver.podTemplateFile "
                + Project.path("it/lib/kubernetes/driver-pod.yaml"),
            "spark.kubernetes.driver.request.cores 100m",
            "spark.kubernetes.submission.requestTimeout 120000",
            "spark.kubernetes.submission.connectionTimeout 120000",
            "spark.kubernetes.container.image.pullPolicy Never",
            "spark.kubernetes.executor.request.cores 400m",
            "spark.kubernetes.driver.requestTimeout 120000",
            "spark.kubernetes.driver.connectionTimeout 120000",
            "spark.network.timeout 10min",
            "spark.ui.enabled false"));
  }

  private String environmentOfPods(String prefix) {
    return Stream.of(
            "SPARK_HOME=" + home,
            "SPARK_DIST_CLASSPATH=" + classPath,
            "KUBECONFIG=" + System.getenv("KUBECONFIG"),
            "RDMA_BED_ACCELERATOR=" + System.getenv("RDMA_BED_ACCELERATOR"),
            Distribution.QUICK_JVM)
        .collect(Collectors.joining("\n" + prefix, prefix, ""));
  }

  /** Runs a shell command that must succeed, and returns its output. */
  public String run(String command) throws IOException {
    Child shell =
        Child.start(
            "env",
            "--chdir=" + work,
            "--unset=SPARK_LOCAL_IP",
            "--unset=SPARK_LOCAL_DIRS",
            "PATH=" + home + "/bin:" + System.getenv("PATH"),
            "SPARK_CONF_DIR=" + work,
            "SPARK_DIST_CLASSPATH=" + classPath,
            "API=" + System.getenv("KUBERNETES_API"),
            "IMAGE=" + IMAGE,
            Distribution.QUICK_JVM,
            "bash",
            "-ec",
            command);
    try (shell) {
      return shell.withDeadline(DEADLINE).awaitSuccess();
    } finally {
      Files.writeString(Files.createTempFile(logs, "command-", ""), shell.output());
    }
  }

  /** A pod that has ended: its specification and status, and what it printed. */
  public record Pod(JsonNode json, String log) {}

  /** Waits until all pods have ended, and then deletes them. */
  public List<Pod> takePods() throws IOException {
    String listing =
        run(
            """
            until kubectl get pods --output json >pods &&
              jq -e 'all(.items[].status.phase; . == "Succeeded" or . == "Failed")' pods >/dev/null
            do sleep 5; done
            cat pods""");
    List<Pod> pods = new ArrayList<>();
    for (JsonNode pod : new ObjectMapper().readTree(listing).get("items")) {
      pods.add(new Pod(pod, logOf(pod.get("metadata"))));
    }
    run("cp -r '%1$s'/pods/* '%1$s'; kubectl delete pods --all".formatted(logs));
    assertThat(pods).isNotEmpty();
    return pods;
  }

  private String logOf(JsonNode metadata) throws IOException {
    String name = "default_" + metadata.get("name").asText() + "_" + metadata.get("uid").asText();
    StringBuilder log = new StringBuilder();
    try (Stream<Path> files = Files.walk(logs.resolve("pods").resolve(name))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        log.append(Files.readString(file));
      }
    }
    return log.toString();
  }
}
