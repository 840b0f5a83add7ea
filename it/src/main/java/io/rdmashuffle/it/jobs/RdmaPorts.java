package io.rdmashuffle.it.jobs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** What the kernel says about this host's RDMA ports, independently of the plugin. */
public final class RdmaPorts {
  private static final Path DEVICES = Path.of("/sys/class/infiniband");

  private RdmaPorts() {}

  /** The directories of the active ports. */
  public static List<Path> active() {
    return list(DEVICES).stream()
        .flatMap(device -> list(device.resolve("ports")).stream())
        .filter(port -> read(port.resolve("state")).endsWith(": ACTIVE"))
        .toList();
  }

  public static String deviceOf(Path port) {
    return DEVICES.relativize(port).getName(0).toString();
  }

  /** The packets that Soft-RoCE has received. Empty if there is no such device. */
  public static OptionalLong rxePackets() {
    return active().stream()
        .map(port -> port.resolve("hw_counters/rcvd_pkts"))
        .filter(Files::exists)
        .mapToLong(counter -> Long.parseLong(read(counter)))
        .reduce(Long::sum);
  }

  private static List<Path> list(Path directory) {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
