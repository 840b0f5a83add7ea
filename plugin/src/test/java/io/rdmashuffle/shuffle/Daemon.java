package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.cli.Main;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.transport.Kind;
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
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** The host service in a process of its own, started as the jar's main class starts it. */
final class Daemon implements AutoCloseable {
  final Path socket;
  final Child process;
  private final int metricsPort;

  /**
   * Returns once its socket exists. {@code prefix} is a command that runs it, such as one that
   * changes the user.
   */
  Daemon(Path directory, Kind kind, List<String> prefix) throws IOException {
    Path run = Files.createDirectories(directory.resolve("run"));
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxrwxrwx"));
    Files.setPosixFilePermissions(run, PosixFilePermissions.fromString("rwxrwxrwx"));
    socket = run.resolve("service.sock");
    try (ServerSocket free = new ServerSocket(0)) {
      metricsPort = free.getLocalPort();
    }
    Object stale = inodeOfSocket();
    process =
        start(
            prefix,
            "service.socket=" + socket,
            "transports=" + kind,
            "service.metricsPort=" + metricsPort,
            "tcp.bindAddress=127.0.0.1");
    Poll.until(
        "the service listens",
        () ->
            !ProcessHandle.of(process.pid()).isPresent()
                || (inodeOfSocket() != null && !inodeOfSocket().equals(stale)));
    assertThat(socket).as(process.output()).exists();
  }

  /** Takes the plugin's settings, without their prefix. */
  static Child start(List<String> prefix, String... settings) {
    List<String> options =
        new ArrayList<>(
            List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    Stream.of(settings).forEach(setting -> options.add("-Dspark.shuffle.rdma." + setting));
    List<String> command = new ArrayList<>(prefix);
    command.addAll(List.of(Child.javaCommand(options, Main.class, "serve")));
    return Child.start(command.toArray(String[]::new));
  }

  private Object inodeOfSocket() {
    try {
      return FileIdentity.of(socket);
    } catch (IOException absent) {
      return null;
    }
  }

  String metrics() {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + metricsPort + "/metrics")
            .toURL()
            .openConnection(Proxy.NO_PROXY)
            .getInputStream()) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  long metric(String name) {
    return Long.parseLong(
        StringUtils.substringBetween(metrics(), "\nrdma_shuffle_service_" + name + " ", "\n"));
  }

  void await(String name, long value) {
    Poll.until(name + " is " + value, () -> metric(name) == value);
  }

  /** The entries of one of its directories in /proc. */
  List<Path> list(String name) {
    try (Stream<Path> entries = Files.list(Path.of("/proc/" + process.pid(), name))) {
      return entries.toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Its mappings and descriptors of map outputs. */
  List<String> filesHeld() {
    try {
      List<String> held =
          new ArrayList<>(Files.readAllLines(Path.of("/proc/" + process.pid() + "/maps")));
      for (Path descriptor : list("fd")) {
        held.add(Files.readSymbolicLink(descriptor).toString());
      }
      return held.stream().filter(line -> line.contains("/shuffle_")).toList();
    } catch (IOException closedMeanwhile) {
      return filesHeld();
    }
  }

  @Override
  public void close() {
    try (process) {
      if (ProcessHandle.of(process.pid()).isPresent()) {
        assertThat(metric("unexpected_errors_total")).as(process.output()).isZero();
      }
    }
  }
}
