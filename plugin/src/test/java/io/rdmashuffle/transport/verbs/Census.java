package io.rdmashuffle.transport.verbs;

import static io.rdmashuffle.transport.verbs.Fixtures.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Guest;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * What this process holds of everything that the transport could leak.
 *
 * @param kernel the counts of {@code rdma resource}, which are the whole guest's
 */
record Census(
    String kernel, String pinned, long deviceMappings, List<String> descriptors, long threads) {
  static Census take() throws IOException {
    List<String> descriptors = new ArrayList<>();
    for (File fd : new File("/proc/self/fd").listFiles()) {
      try {
        descriptors.add(Files.readSymbolicLink(fd.toPath()).toString());
      } catch (NoSuchFileException closedMeanwhile) {
        continue;
      }
    }
    // The JVM's own: classes that it loads, and children's output.
    descriptors.removeIf(name -> name.matches(".*\\.(jar|class)|pipe:.*|/proc/.*|/sys/fs/.*"));
    Collections.sort(descriptors);
    return new Census(
        Guest.here().run("rdma", "resource"),
        lines("/proc/self/status", "VmPin").toString(),
        lines("/proc/self/maps", "/dev/infiniband").size(),
        descriptors,
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().startsWith("rdma-shuffle"))
            .count());
  }

  static List<String> lines(String file, String containing) throws IOException {
    return Files.readAllLines(Path.of(file)).stream().filter(l -> l.contains(containing)).toList();
  }

  /** Waits, since a peer's side of a connection goes a little later. */
  void assertRestored(String after) throws Exception {
    long deadlineNanos = System.nanoTime() + WAIT.toNanos() / 4;
    Census now = take();
    while (!equals(now) && System.nanoTime() - deadlineNanos < 0) {
      now = take();
    }
    assertThat(now).as("after " + after).isEqualTo(this);
  }
}
