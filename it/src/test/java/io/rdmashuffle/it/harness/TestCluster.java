package io.rdmashuffle.it.harness;

import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Project;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * A Spark driver in this JVM, with executors in JVMs of their own. Only one can be open at a time.
 * Tag its tests {@code cluster}. Fallback is off unless a test turns it on, so that a job cannot
 * pass on Spark's own transfer.
 *
 * <pre>{@code
 * try (TestCluster cluster = TestCluster.verbs().set("spark.shuffle.compress", "false").start()) {
 *   runJob(cluster.context());
 *   assertThat(cluster.counters().get("bytes.direct")).isPositive();
 * }
 * }</pre>
 *
 * <p>Closing moves the executors' logs to {@code it/target/cluster-logs}.
 */
public final class TestCluster implements AutoCloseable {
  private static final long EXIT_SECONDS = 60;
  private static final Duration START_DEADLINE = Duration.ofMinutes(5);
  private static final Duration PAUSE = Duration.ofMillis(100);

  private final JavaSparkContext context;
  private final String applicationId;
  private Path logDirectory;
  private boolean closed;

  private TestCluster(SparkConf conf, SparkHome home) {
    context = new JavaSparkContext(conf);
    applicationId = context.sc().applicationId();
    logDirectory = home.workDirectory(applicationId);
  }

  /** The plugin over RDMA. Its tests also need {@code @RequiresRdma}. */
  public static Builder verbs() {
    return over("verbs");
  }

  /** The plugin over its own TCP transport. */
  public static Builder tcp() {
    return over("tcp");
  }

  /** The plugin with this value of {@code spark.shuffle.rdma.transports}. */
  public static Builder over(String transports) {
    return stock()
        .set("spark.shuffle.manager", Executors.RDMA_MANAGER)
        .set("spark.shuffle.rdma.transports", transports)
        .set("spark.shuffle.rdma.fallback.enabled", "false")
        // Tests expect a finished task's output to be registered, also in an emulated guest.
        .set("spark.shuffle.rdma.registerTimeout", "10min");
  }

  /** Spark's own shuffle. */
  public static Builder stock() {
    return new Builder();
  }

  public JavaSparkContext context() {
    return context;
  }

  /** A session on {@link #context()}, made on first use. */
  public SparkSession session() {
    return SparkSession.builder().getOrCreate();
  }

  /** The plugin's counters, summed over the live executors, on each of which this runs a task. */
  public Map<String, Long> counters() {
    return Executors.counters(context);
  }

  /** The same, by executor id. */
  public Map<String, Map<String, Long>> countersByExecutor() {
    return Executors.onEach(context, Executors::localCounters);
  }

  /** Runs {@code job}, and returns how much each counter grew meanwhile. */
  public Map<String, Long> countersOf(Runnable job) {
    Map<String, Long> before = counters();
    job.run();
    return Executors.growth(before, counters());
  }

  /** Has every executor remove every shuffle so far, without waiting for Spark's cleaner. */
  public void removeShuffles() {
    int next = context.sc().newShuffleId();
    Executors.onEach(
        context,
        () -> {
          IntStream.range(0, next).forEach(SparkEnv.get().shuffleManager()::unregisterShuffle);
          return true;
        });
  }

  /** Process ids by executor id. Runs no task, so it also lists a stopped executor. */
  public Map<String, Long> executorPids() {
    Map<String, Long> pids = new TreeMap<>();
    executorProcesses().forEach((id, process) -> pids.put(id, process.pid()));
    return pids;
  }

  /** What each executor has logged so far, dead ones included. Also works after closing. */
  public Map<String, String> executorLogs() {
    Map<String, String> logs = new TreeMap<>();
    for (File directory : executorDirectories()) {
      Path path = directory.toPath();
      logs.put(directory.getName(), read(path.resolve("stderr")) + read(path.resolve("stdout")));
    }
    return logs;
  }

  /** Stops Spark, and returns once no executor is left. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    // Listed before too, since a process that is ending no longer shows its arguments.
    List<ProcessHandle> executors = new ArrayList<>(executorProcesses().values());
    try {
      context.stop();
    } finally {
      executors.addAll(executorProcesses().values());
      for (ProcessHandle executor : executors) {
        executor.destroyForcibly();
        executor.onExit().orTimeout(EXIT_SECONDS, TimeUnit.SECONDS).join();
      }
      keepLogs();
    }
  }

  /** Spark's master can replace failing executors without end, so the first death is final here. */
  private void awaitExecutors(int count) {
    long start = System.nanoTime();
    while (Executors.live(context).size() < count) {
      if (executorDirectories().length > count || context.sc().isStopped()) {
        throw new IllegalStateException("An executor died while starting");
      }
      if (System.nanoTime() - start > START_DEADLINE.toNanos()) {
        throw new IllegalStateException("Executors did not register within " + START_DEADLINE);
      }
      LockSupport.parkNanos(PAUSE.toNanos());
    }
  }

  private File[] executorDirectories() {
    return Objects.requireNonNullElse(logDirectory.toFile().listFiles(), new File[0]);
  }

  private Map<String, ProcessHandle> executorProcesses() {
    Map<String, ProcessHandle> executors = new TreeMap<>();
    for (ProcessHandle child : ProcessHandle.current().children().toList()) {
      // ProcessHandle.Info cuts a command line off long before these arguments.
      List<String> words = List.of(read(Path.of("/proc/" + child.pid() + "/cmdline")).split("\0"));
      if (words.contains(applicationId) && words.contains("--executor-id")) {
        executors.put(words.get(words.indexOf("--executor-id") + 1), child);
      }
    }
    return executors;
  }

  /** A guest discards what was written to the Spark home. */
  private void keepLogs() {
    if (!Files.isDirectory(logDirectory)) {
      return;
    }
    Path kept = Project.path("it/target/cluster-logs").resolve(applicationId);
    try {
      FileUtils.copyDirectory(logDirectory.toFile(), kept.toFile(), false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    FileUtils.deleteQuietly(logDirectory.toFile());
    logDirectory = kept;
  }

  /** Empty for a log that has not been started, or a process that has just ended. */
  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return "";
    }
  }

  /** By default two executors, each with one core and 1 GiB of heap, and no UI. */
  public static final class Builder {
    private final SparkConf conf =
        new SparkConf(false).setAppName("test-cluster").set("spark.ui.enabled", "false");
    private int executors = 2;
    private int cores = 1;
    private int heapMiB = 1024;

    private Builder() {}

    public Builder executors(int count) {
      executors = count;
      return this;
    }

    public Builder coresPerExecutor(int count) {
      cores = count;
      return this;
    }

    public Builder executorHeapMiB(int size) {
      heapMiB = size;
      return this;
    }

    public Builder set(String key, String value) {
      conf.set(key, value);
      return this;
    }

    public Builder setAll(Map<String, String> settings) {
      settings.forEach(conf::set);
      return this;
    }

    /** Leaves a setting at Spark's or the plugin's default. */
    public Builder unset(String key) {
      conf.remove(key);
      return this;
    }

    public Builder executorEnvironment(String variable, String value) {
      conf.setExecutorEnv(variable, value);
      return this;
    }

    /** Starts the cluster, and waits until every executor has registered. */
    public TestCluster start() {
      return start(executors);
    }

    /** For dynamic allocation, which may release one executor before another has registered. */
    public TestCluster startWithoutWaiting() {
      return start(0);
    }

    private TestCluster start(int awaited) {
      SparkHome home = SparkHome.get();
      SparkConf full =
          conf.clone()
              .setMaster("local-cluster[%d,%d,%d]".formatted(executors, cores, heapMiB))
              .setIfMissing("spark.executor.memory", heapMiB + "m")
              .setIfMissing("spark.executor.extraClassPath", home.extraClassPath());
      home.executorEnvironment()
          .forEach((name, value) -> full.setIfMissing("spark.executorEnv." + name, value));
      TestCluster cluster = new TestCluster(full, home);
      try {
        cluster.awaitExecutors(awaited);
        return cluster;
      } catch (RuntimeException e) {
        cluster.close();
        // Those that were still alive have been stopped, perhaps before they logged anything.
        String longest =
            cluster.executorLogs().values().stream()
                .max(Comparator.comparingInt(String::length))
                .orElse("(none)");
        throw new IllegalStateException(
            "The cluster did not start. Logs are in %s; the longest is:%n%s"
                .formatted(cluster.logDirectory, longest),
            e);
      }
    }
  }
}
