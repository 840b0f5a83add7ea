package io.rdmashuffle.it.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Poll;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** What the kernel says about the processes of a test's cluster. */
public final class Processes {
  private Processes() {}

  public static void signal(long pid, String signal) {
    try (Child kill = Child.start("sh", "-c", "kill -" + signal + " " + pid)) {
      kill.awaitSuccess();
    }
  }

  /** Runs {@code work} while the process is stopped. */
  public static void whileStopped(long pid, Runnable work) {
    signal(pid, "STOP");
    try {
      Poll.until("the process has stopped", () -> isStopped(pid));
      work.run();
      assertThat(isStopped(pid)).as("the process is still stopped").isTrue();
    } finally {
      signal(pid, "CONT");
    }
  }

  /** Whether every thread has been stopped by a signal. */
  static boolean isStopped(long pid) {
    try {
      return Arrays.stream(new File("/proc/" + pid + "/task").list())
          .allMatch(id -> lines(pid, "task/" + id + "/status").contains("State:\tT (stopped)"));
    } catch (UncheckedIOException threadEndedMeanwhile) {
      return false;
    }
  }

  static long pinnedBytes(long pid) {
    return lines(pid, "status").stream()
        .filter(line -> line.startsWith("VmPin:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
        .sum();
  }

  /** The most that any of these processes has pinned while the job runs. */
  static long peakPinnedBytes(Iterable<Long> pids, Runnable job) {
    AtomicLong peak = new AtomicLong();
    Runnable sample = () -> pids.forEach(pid -> peak.accumulateAndGet(pinnedBytes(pid), Math::max));
    ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
    try {
      var sampling = sampler.scheduleWithFixedDelay(sample, 0, 200, TimeUnit.MILLISECONDS);
      job.run();
      sampling.cancel(false);
    } finally {
      sampler.shutdown();
    }
    sample.run();
    return peak.get();
  }

  static List<String> lines(long pid, String file) {
    try {
      return Files.readAllLines(Path.of("/proc", Long.toString(pid), file));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
