package io.rdmashuffle.it.harness;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Project;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;

/** The home from {@code it/spark-home} that matches the Spark in this JVM. */
public record SparkHome(Path path) {
  private static SparkHome current;

  /** Workers find the home through SPARK_HOME alone, which it/junit and Maven both set. */
  public static synchronized SparkHome get() {
    if (current == null) {
      String variable = System.getenv("SPARK_HOME");
      Path path = Path.of(variable == null ? "" : variable);
      try {
        if (path.endsWith("target/spark-home")) {
          link(path);
        }
        if (!Files.exists(path.resolve("class-path"))) {
          throw new IllegalStateException(
              "Run cluster tests with it/junit or mvn verify, or set SPARK_HOME=$(it/spark-home)");
        }
        current = new SparkHome(path.toRealPath());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return current;
  }

  /** Maven names a place in its build directory, since it cannot know the cache's. */
  private static void link(Path link) throws IOException {
    String wanted =
        org.apache.spark.package$.MODULE$.SPARK_VERSION()
            + "_"
            + scala.util.Properties.versionNumberString().replaceFirst("\\.\\d+$", "");
    String script = Project.path("it/spark-home").toString();
    String jdk = "JAVA_HOME=" + System.getProperty("java.home");
    try (Child child = Child.start("env", jdk, script, wanted)) {
      String output = child.withDeadline(Duration.ofMinutes(10)).awaitSuccess();
      Files.deleteIfExists(link);
      Files.createSymbolicLink(link, Path.of(output.substring(output.lastIndexOf('\n') + 1)));
    }
  }

  /** This JVM's class path without Spark: the plugin, the jobs, the tests and their libraries. */
  public String extraClassPath() {
    Path jars = path.resolve("jars");
    return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> !entry.isEmpty())
        .map(entry -> Path.of(entry).toAbsolutePath())
        .filter(entry -> !Files.exists(jars.resolve(entry.getFileName())))
        .map(Path::toString)
        .collect(Collectors.joining(File.pathSeparator));
  }

  /** Makes executors start through the home's bin/java, on the JDK that runs the tests. */
  public Map<String, String> executorEnvironment() {
    try {
      return Map.of(
          "JAVA_HOME", path.toString(),
          "RDMA_BED_JDK", System.getProperty("java.home"),
          "SPARK_SCALA_VERSION", Files.readString(path.resolve("scala-version")).strip());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Holds a directory for each executor of an application, with its stdout and stderr. */
  Path workDirectory(String applicationId) {
    return path.resolve("work").resolve(applicationId);
  }
}
