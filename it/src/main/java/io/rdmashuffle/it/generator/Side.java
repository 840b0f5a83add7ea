package io.rdmashuffle.it.generator;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.bench.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stock Spark or the plugin, as a {@link Driver} that is started anew for each site. */
final class Side implements AutoCloseable {
  /** The mounts are private: a disk of the site's size, and a place for the executors' logs. */
  private static final String CONFINE =
      "mount -t tmpfs -o \"size=$1m\" tmpfs \"$SPARK_LOCAL_DIRS\""
          + " && mount --bind \"$PWD\" \"$SPARK_HOME/work\" && ulimit -n \"$2\" && shift 2"
          + " && exec \"$@\"";

  private final boolean hasPlugin;
  private final String classPath;
  private final Path logs;
  private final Duration deadline;
  private @Nullable Child driver;
  private @Nullable Site site;

  Side(boolean hasPlugin, String classPath, Path logs, Duration deadline) {
    this.hasPlugin = hasPlugin;
    this.classPath = classPath;
    this.logs = logs.toAbsolutePath();
    this.deadline = deadline;
  }

  Outcome run(Job job) {
    try {
      Child running = driver != null && job.site().equals(site) ? driver : start(job);
      return new ObjectMapper().readValue(running.ask(String.valueOf(job.seed())), Outcome.class);
    } catch (IOException e) {
      return Outcome.failure(String.valueOf(e.getMessage()));
    }
  }

  private Child start(Job job) throws IOException {
    close();
    Site next = job.site();
    Files.createDirectories(logs);
    Path directory =
        Files.createTempDirectory(logs, job.seed() + (hasPlugin ? "-plugin-" : "-stock-"));
    Path home = Path.of(System.getenv("SPARK_HOME"));
    List<String> command = new ArrayList<>(List.of("unshare", "--map-root-user", "--mount"));
    command.addAll(List.of("sh", "-c", CONFINE, "-"));
    command.addAll(List.of(String.valueOf(next.diskMiB()), String.valueOf(next.descriptors())));
    command.add(home.resolve("bin/java").toString());
    command.addAll(
        next.isCluster()
            ? List.of((Site.QUICK_JVM + " -XX:+UseSerialGC -Xmn300m -Xmx1g").split(" "))
            : List.of((next.executorOptions() + " -Xmx" + next.heapMiB() + "m").split(" ")));
    command.addAll(List.of("-Dgenerator.classPath=" + classPath, "-cp", classPath));
    command.addAll(List.of(Driver.class.getName(), String.valueOf(hasPlugin)));

    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    Path disk = Files.createDirectory(directory.resolve("disk"));
    builder.environment().put("SPARK_LOCAL_DIRS", disk.toString());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    // Left to adapt this, glibc can keep hundreds of megabytes that an earlier job freed.
    builder.environment().put("MALLOC_MMAP_THRESHOLD_", "131072");
    site = next;
    driver = new Child(builder, directory.resolve("driver.log"), deadline);
    return driver;
  }

  /** The next job gets new JVMs. */
  @Override
  public void close() {
    if (driver != null) {
      driver.close();
      driver = null;
    }
  }
}
