package io.rdmashuffle.host;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/**
 * The memory limit that cgroups, v1 or v2, put on this process. The JDK's own figure misses a limit
 * on an ancestor, such as a systemd slice.
 *
 * @param bytes the lowest on its group and the groups above, or {@link Long#MAX_VALUE}
 * @param seesAllGroups false in a container, whose ancestors may have a lower limit
 */
public record CgroupLimit(long bytes, boolean seesAllGroups) {
  private static final CgroupLimit NONE = new CgroupLimit(Long.MAX_VALUE, true);
  private static final CgroupLimit UNKNOWN = new CgroupLimit(Long.MAX_VALUE, false);

  /** Version 1 writes "none" as a number just below 2^63. */
  private static final String A_LIMIT = "\\d{1,18}";

  public static CgroupLimit ofThisProcess() {
    return under(Path.of("/"));
  }

  /** Whether anything but the host's memory limits this process, or may without its seeing it. */
  public boolean confines() {
    return bytes < HostMemory.OF_THIS_HOST.totalBytes()
        || !seesAllGroups
        || HostLimits.hasOwnProcessIds();
  }

  /** Reads /proc and the cgroup file systems below this directory. */
  static CgroupLimit under(Path root) {
    try {
      List<String> groups = lines(root.resolve("proc/self/cgroup"));
      List<String> mounts = lines(root.resolve("proc/self/mountinfo"));
      String unified = null;
      for (String line : groups) {
        String[] fields = line.split(":", 3);
        if (List.of(fields[1].split(",")).contains("memory")) {
          return ofGroup(root, mounts, fields[2], ".* - cgroup \\S+ (\\S+,)?memory(,\\S+)?");
        }
        if (fields[1].isEmpty()) {
          unified = fields[2];
        }
      }
      if (unified != null) {
        return ofGroup(root, mounts, unified, ".* - cgroup2 .*");
      }
      return mounts.isEmpty() ? UNKNOWN : NONE;
    } catch (IOException | IndexOutOfBoundsException unreadable) {
      return UNKNOWN;
    }
  }

  private static CgroupLimit ofGroup(Path root, List<String> mounts, String group, String kind)
      throws IOException {
    for (String mount : mounts) {
      String[] fields = mount.split(" ", -1);
      if (mount.matches(kind) && Path.of(group).startsWith(fields[3])) {
        Path top = root.resolve(fields[4].substring(1));
        Path own = top.resolve(Path.of(fields[3]).relativize(Path.of(group))).normalize();
        if (own.startsWith(top) && Files.isDirectory(own)) {
          // Every group of version 2 has a type, except the true root.
          boolean topIsRoot = fields[3].equals("/") && !Files.exists(top.resolve("cgroup.type"));
          return new CgroupLimit(lowest(own, top), topIsRoot);
        }
      }
    }
    return UNKNOWN;
  }

  private static long lowest(Path own, Path top) throws IOException {
    long lowest = Long.MAX_VALUE;
    for (Path group = own; group != null && group.startsWith(top); group = group.getParent()) {
      for (String file : List.of("memory.max", "memory.high", "memory.limit_in_bytes")) {
        lowest = Math.min(lowest, limitIn(group.resolve(file), ""));
      }
    }
    // Version 1 also tells of the ancestors that a namespace hides.
    return Math.min(lowest, limitIn(own.resolve("memory.stat"), "hierarchical_memory_limit "));
  }

  private static long limitIn(Path file, String label) throws IOException {
    return lines(file).stream()
        .filter(line -> line.matches(label + A_LIMIT))
        .mapToLong(line -> Long.parseLong(line.substring(label.length())))
        .findFirst()
        .orElse(Long.MAX_VALUE);
  }

  private static List<String> lines(Path file) throws IOException {
    try {
      return Files.readAllLines(file, StandardCharsets.ISO_8859_1);
    } catch (NoSuchFileException absent) {
      return List.of();
    }
  }
}
