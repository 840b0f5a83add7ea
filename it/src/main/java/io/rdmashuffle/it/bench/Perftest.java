package io.rdmashuffle.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs {@code ib_read_bw} between two processes of this host, with the chains that we post. */
record Perftest(String host, int depth, Path logDirectory, Duration deadline) {
  private static final int CONNECT_ATTEMPTS = 5;
  private static final long LISTEN_MILLIS = 300;

  /** Returns the throughput in MB/s over about {@code reads} READs. */
  double run(int readBytes, long reads) throws IOException {
    int chain = depth / ReadLoop.CHAINS;
    long iterations = Math.max(5, (reads + depth - 1) / depth) * depth;
    List<String> command =
        new ArrayList<>(
            List.of(
                "ib_read_bw",
                "--rdma_cm",
                "--CPU-freq",
                "--noPeak",
                "--report_gbits",
                "--output=bandwidth",
                "--size=" + readBytes,
                "--iters=" + iterations,
                "--tx-depth=" + depth,
                "--post_list=" + chain,
                "--cq-mod=" + chain));
    if (host.contains(":")) {
      command.add("--ipv6-addr");
    }
    Process server = start(command, logDirectory.resolve("ib_read_bw-server.log"));
    Path log = logDirectory.resolve("ib_read_bw.log");
    try {
      command.add(host);
      // The server does not say when it listens.
      for (int attempt = 0; attempt < CONNECT_ATTEMPTS; attempt++) {
        if (server.waitFor(LISTEN_MILLIS << attempt, TimeUnit.MILLISECONDS)) {
          break;
        }
        if (succeeds(start(command, log))) {
          succeeds(server);
          return megabytesPerSecond(Files.readString(log));
        }
      }
      throw new IOException("ib_read_bw failed; see its logs in " + logDirectory);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("Interrupted", e);
    } finally {
      server.destroyForcibly();
    }
  }

  /** The last line is the rate in Gb/s; warnings may come before it. */
  static double megabytesPerSecond(String output) throws IOException {
    String last = output.strip().lines().reduce("", (earlier, later) -> later).strip();
    if (!last.matches("\\d+\\.\\d+") || Double.parseDouble(last) == 0) {
      throw new IOException("ib_read_bw gave no rate: " + output.strip());
    }
    return Double.parseDouble(last) * 1000 / Byte.SIZE;
  }

  private boolean succeeds(Process process) throws IOException, InterruptedException {
    try {
      if (!process.waitFor(deadline.toMillis(), TimeUnit.MILLISECONDS)) {
        throw new IOException("ib_read_bw did not end within " + deadline.toSeconds() + " s");
      }
      return process.exitValue() == 0;
    } finally {
      process.destroyForcibly();
    }
  }

  private static Process start(List<String> command, Path log) throws IOException {
    try {
      return new ProcessBuilder(command)
          .redirectErrorStream(true)
          .redirectOutput(log.toFile())
          .start();
    } catch (IOException e) {
      throw new IOException("Cannot run ib_read_bw; install the package perftest", e);
    }
  }
}
