package io.rdmashuffle.transport.verbs;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out why no device opens. rdma-core tries other names, and reports only the last failure.
 */
final class DeviceNodes {
  private static final String GIVE_IT =
      "Give the container the device itself: by a device plugin or a runtime class on Kubernetes,"
          + " or with --device under Docker.";

  private DeviceNodes() {}

  /** Empty if the kernel has no device, or the node of one opens. A pod may be given just one. */
  static Optional<IOException> denial(@Nullable Throwable cause) {
    List<Path> all = nodesNamedIn("/sys/class/infiniband_verbs");
    List<Path> visible = all.stream().filter(Files::exists).toList();
    List<Optional<String>> reasons =
        (visible.isEmpty() ? all : visible).stream().map(DeviceNodes::whyClosed).toList();
    return reasons.isEmpty() || reasons.contains(Optional.empty())
        ? Optional.empty()
        : reasons.get(0).map(why -> new IOException(why, cause));
  }

  private static List<Path> nodesNamedIn(String directory) {
    return Stream.ofNullable(new File(directory).list())
        .flatMap(Stream::of)
        .filter(name -> name.startsWith("uverbs"))
        .sorted()
        .map(name -> Path.of("/dev/infiniband", name))
        .toList();
  }

  private static Optional<String> whyClosed(Path node) {
    try {
      FileChannel.open(node, READ, WRITE).close();
      return Optional.empty();
    } catch (NoSuchFileException e) {
      return Optional.of(
          "This process sees no RDMA device, though its host has one: %s is missing. %s"
              .formatted(node, GIVE_IT));
    } catch (AccessDeniedException e) {
      return Optional.of(
          "This user may not open %s. Let it read and write /dev/infiniband/*.".formatted(node));
    } catch (IOException e) {
      // Only the device cgroup answers so, and Java gives the errno only as text.
      return String.valueOf(e.getMessage()).endsWith("Operation not permitted")
          ? Optional.of(
              "%s is visible, but this process's cgroup denies it, as when it comes from a mounted directory. %s"
                  .formatted(node, GIVE_IT))
          : Optional.empty();
    }
  }
}
