package io.rdmashuffle.it.rdma;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.testing.Child;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Counts of everything that the plugin could leak, by name. */
final class Holdings {
  /** The counters that are zero with no shuffle, once connections have timed out. */
  static final List<String> LEVELS =
      List.of(
          "regions",
          "pinned.bytes",
          "directory.bytes",
          "pool.usedBytes",
          "staging.leases",
          "openFiles",
          "connections.outgoing",
          "connections.accepted");

  /** Spark opens sockets and jars as it needs them, and keeps them. */
  private static final Pattern NOT_THE_PLUGINS =
      Pattern.compile("|socket:.*|pipe:.*|/proc/.*|/sys/fs/.*|.*\\.(jar|class)");

  private static final Pattern MAPPING = Pattern.compile("/shuffle_|infiniband|uverbs");
  private static final Pattern KERNEL_COUNT = Pattern.compile("\\b(pd|cq|qp|cm_id|mr|ctx) (\\d+)");

  private Holdings() {}

  /** The most that any one executor holds, and the kernel's RDMA resources. */
  static Map<String, Long> of(TestCluster cluster) {
    Map<String, Long> most = new TreeMap<>();
    Executors.onEach(cluster.context(), Holdings::ofThisExecutor)
        .values()
        .forEach(one -> one.forEach((name, count) -> most.merge(name, count, Math::max)));
    try (Child rdma = Child.start("rdma", "resource")) {
      KERNEL_COUNT
          .matcher(rdma.awaitSuccess())
          .results()
          .forEach(n -> most.merge("kernel." + n.group(1), Long.valueOf(n.group(2)), Long::sum));
    }
    return most;
  }

  /** Empty if it has been closed meanwhile. */
  static String targetOf(File descriptor) {
    try {
      return Files.readSymbolicLink(descriptor.toPath()).toString();
    } catch (IOException closed) {
      return "";
    }
  }

  private static Map<String, Long> ofThisExecutor() throws ReflectiveOperationException {
    long pid = ProcessHandle.current().pid();
    Map<String, Long> counters = Executors.localCounters();
    Map<String, Long> held = new TreeMap<>();
    LEVELS.forEach(name -> held.put(name, counters.get(name)));
    held.put("VmPin", Processes.pinnedBytes(pid));
    held.put(
        "mappings", Processes.lines(pid, "maps").stream().filter(MAPPING.asPredicate()).count());
    held.put(
        "descriptors",
        Stream.of(new File("/proc/self/fd").listFiles())
            .map(Holdings::targetOf)
            .filter(NOT_THE_PLUGINS.asMatchPredicate().negate())
            .count());
    held.put(
        "threads",
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().startsWith("rdma-shuffle"))
            .count());
    return held;
  }
}
