package io.rdmashuffle.host;

import io.rdmashuffle.util.DirectBuffers;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The memory of the host, or of some of its NUMA nodes, as the kernel reports it now. A figure that
 * cannot be read is zero.
 *
 * @param root holds proc and sys
 * @param nodes empty for the whole host. Never changed
 */
public record HostMemory(Path root, BitSet nodes) {
  public static final HostMemory OF_THIS_HOST = new HostMemory(Path.of("/"), new BitSet());

  private static final Pattern BIND_POLICY = Pattern.compile("\\S+ bind[^: ]*:(\\S+)");
  private static final Pattern MOVABLE_ZONE =
      Pattern.compile("Node (\\d+), zone +Movable\\s(?s:.*?)managed +(\\d+)");

  /** Finding it out walks the heap's page tables, so that is done once. */
  public static final HostMemory OF_THIS_PROCESS = OF_THIS_HOST.boundPart();

  /**
   * The part that a cpuset or {@code numactl --membind} holds this process to. Page cache obeys
   * both.
   */
  HostMemory boundPart() {
    BitSet all = KernelFiles.numbersAfter("", root.resolve("sys/devices/system/node/has_memory"));
    BitSet own = KernelFiles.numbersAfter("Mems_allowed_list:", root.resolve("proc/self/status"));
    own.and(all);
    if (own.cardinality() > 1) {
      // A JVM may give its heap a policy of its own, but a mapped file has the process's.
      KernelFiles.firstLine(line -> line.contains(" file="), root.resolve("proc/self/numa_maps"))
          .map(BIND_POLICY::matcher)
          .filter(Matcher::lookingAt)
          .ifPresent(policy -> own.and(KernelFiles.numbersIn(policy.group(1))));
    }
    return new HostMemory(root, own.equals(all) ? new BitSet() : own);
  }

  public boolean isWholeHost() {
    return nodes.isEmpty();
  }

  HostMemory wholeHost() {
    return new HostMemory(root, new BitSet());
  }

  public long totalBytes() {
    return isWholeHost() ? bytes("MemTotal:", root.resolve("proc/meminfo")) : onNodes("MemTotal:");
  }

  /** Pages are copied out of a movable zone before they are pinned, so it is no room for them. */
  public long pinnableBytes() {
    long movablePages =
        MOVABLE_ZONE
            .matcher(KernelFiles.text(root.resolve("proc/zoneinfo")))
            .results()
            .filter(zone -> isWholeHost() || nodes.get(Integer.parseInt(zone.group(1))))
            .mapToLong(zone -> Long.parseLong(zone.group(2)))
            .sum();
    return Math.max(0, totalBytes() - movablePages * DirectBuffers.pageBytes());
  }

  /** Pinned map outputs are locked too, so the kernel leaves them out. */
  public long availableBytes() {
    return isWholeHost()
        ? bytes("MemAvailable:", root.resolve("proc/meminfo"))
        : Stream.of("MemFree:", "Active(file):", "Inactive(file):", "SReclaimable:")
            .mapToLong(this::onNodes)
            .sum();
  }

  private long onNodes(String label) {
    return nodes.stream()
        .mapToLong(
            node ->
                bytes(
                    "Node " + node + " " + label,
                    root.resolve("sys/devices/system/node/node" + node + "/meminfo")))
        .sum();
  }

  private static long bytes(String label, Path file) {
    String kibibytes = KernelFiles.after(label, file).replace("kB", "").strip();
    return kibibytes.matches("\\d{1,15}") ? Long.parseLong(kibibytes) << 10 : 0;
  }
}
