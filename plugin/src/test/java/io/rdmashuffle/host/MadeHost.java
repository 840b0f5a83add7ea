package io.rdmashuffle.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;

/** The kernel's files on a host's memory, written under a directory. */
record MadeHost(Path root) {
  HostMemory memory() {
    return new HostMemory(root, new BitSet());
  }

  void setMemory(long totalBytes, long availableBytes) throws IOException {
    write(
        "proc/meminfo",
        "MemTotal:  %d kB\nMemFree:  1 kB\nMemAvailable:  %d kB\n"
            .formatted(totalBytes >> 10, availableBytes >> 10));
  }

  /** Half of what is available is cache. */
  void setNode(int node, long totalBytes, long availableBytes) throws IOException {
    write(
        "sys/devices/system/node/node%d/meminfo".formatted(node),
        """
        Node %1$d MemTotal:       %2$d kB
        Node %1$d MemFree:        %3$d kB
        Node %1$d Active(file):   %4$d kB
        Node %1$d Inactive(file): %4$d kB
        Node %1$d Unevictable:    999999 kB
        Node %1$d SReclaimable:   0 kB
        """
            .formatted(node, totalBytes >> 10, availableBytes >> 11, availableBytes >> 12));
  }

  /** The memory of a process that has this cpuset and this policy, on a host of nodes 0 to 3. */
  HostMemory ofProcess(String cpuset, String policy) throws IOException {
    write("sys/devices/system/node/has_memory", "0-3\n");
    write("proc/self/status", "Mems_allowed:\t0f\nMems_allowed_list:\t" + cpuset + "\n");
    write(
        "proc/self/numa_maps",
        "c0000000 prefer:3 anon=512 N3=512\n55e0000 "
            + policy
            + " file=/usr/bin/java mapped=1 N0=1\n");
    return memory().boundPart();
  }

  void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text);
  }
}
