package io.rdmashuffle.it.jobs;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.StringUtils;

/** The plugin's host service on this host, started by spark-submit as an operator does. */
public final class ServiceDaemon implements AutoCloseable {
  private static final Duration DEADLINE = Duration.ofMinutes(5);
  private static final Duration PAUSE = Duration.ofMillis(50);

  private final Path directory;
  private final List<String> command;
  private final int metricsPort;
  private Process process;

  /**
   * Returns once it listens.
   *
   * @param prefix a command that runs it, or nothing
   * @param options for spark-submit
   */
  public ServiceDaemon(Path jar, String transports, List<String> prefix, String... options)
      throws IOException {
    // A socket's path must be short, and every user's executors must reach it.
    directory = Files.createTempDirectory("service");
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxrwxrwx"));
    try (ServerSocket free = new ServerSocket(0)) {
      metricsPort = free.getLocalPort();
    }
    command = new ArrayList<>(prefix);
    command.add(System.getenv("SPARK_HOME") + "/bin/spark-submit");
    for (String setting :
        List.of(
            "service.socket=" + socket(),
            "service.metricsPort=" + metricsPort,
            "transports=" + transports,
            "tcp.bindAddress=127.0.0.1")) {
      command.addAll(List.of("--conf", "spark.shuffle.rdma." + setting));
    }
    command.addAll(List.of(options));
    command.addAll(List.of(jar.toString(), "serve"));
    process = start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  private Process start() throws IOException {
    Files.deleteIfExists(socket());
    Process started =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(directory.resolve("log").toFile()))
            .start();
    for (long start = System.nanoTime();
        !Files.exists(socket());
        LockSupport.parkNanos(PAUSE.toNanos())) {
      if (!started.isAlive() || System.nanoTime() - start > DEADLINE.toNanos()) {
        started.destroyForcibly();
        throw new IOException("The host service did not start: " + log());
      }
    }
    return started;
  }

  public Path socket() {
    return directory.resolve("service.sock");
  }

  /** What an application sets to use it. */
  public Map<String, String> settings() {
    return Map.of("spark.shuffle.rdma.service.socket", socket().toString());
  }

  public long pid() {
    return process.pid();
  }

  public String log() throws IOException {
    return Files.readString(directory.resolve("log"));
  }

  /** One of its series, without the prefix. */
  public long metric(String name) {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + metricsPort + "/metrics")
            .toURL()
            .openConnection(Proxy.NO_PROXY)
            .getInputStream()) {
      return Long.parseLong(
          StringUtils.substringBetween(
              new String(in.readAllBytes(), StandardCharsets.UTF_8),
              "\nrdma_shuffle_service_" + name + " ",
              "\n"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Leaves its socket behind, as a crash does. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  public void restart() throws IOException {
    kill();
    process = start();
  }

  @Override
  public void close() {
    kill();
    FileUtils.deleteQuietly(directory.toFile());
  }
}
