package io.rdmashuffle.doctor;

import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.local.SparkLayout;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.service.link.ServiceConnection;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.util.Scheduler;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** Finds out whether this user's executors can use a host service, by doing as they do. */
final class ServiceCheck {
  private static final String CHECK = "service";

  private ServiceCheck() {}

  /**
   * No job needs the service, so nothing here is a failure.
   *
   * @param usualSocket for when the arguments name none
   * @param kind the transport that the executors use
   */
  static Finding of(Arguments arguments, String usualSocket, Kind kind) {
    String socket = arguments.socket().isEmpty() ? usualSocket : arguments.socket();
    if (!new File(socket).exists()) {
      return new Finding(
          CHECK,
          Finding.Status.SKIP,
          "no host service listens%s. It keeps outputs on RDMA after their executors end"
              .formatted(socket.isEmpty() ? "" : " on " + socket));
    }
    Scheduler timer = Scheduler.onOwnThread();
    List<Path> made = new ArrayList<>();
    try (ServiceConnection service = new ServiceConnection(timer, arguments.timeout())) {
      List<Address> addresses =
          offerOutputs(service, Path.of(socket), arguments.directories(), made);
      if (addresses.stream().noneMatch(address -> address.kind() == kind)) {
        return Finding.warn(
            CHECK,
            "It listens only on %s. Give it %s in spark.shuffle.rdma.transports, and read its log."
                .formatted(addresses, kind));
      }
      boolean confined = ExecutorHost.isConfined();
      return Finding.ok(
          CHECK,
          "this user's executors can use the one on %s for files in %s%s"
              .formatted(
                  socket,
                  String.join(", ", arguments.directories()),
                  confined ? ". Under a memory limit, as here, it pins none of their files" : ""));
    } catch (ServiceConnection.RefusedException e) {
      return Finding.warn(
          CHECK,
          "This user's executors cannot use the one on %s. %s".formatted(socket, e.getMessage()));
    } catch (IOException | IllegalArgumentException e) {
      return Finding.warn(
          CHECK,
          "Cannot try the one on %s: %s. Check that it runs, and that this user may enter the socket's directory."
              .formatted(socket, e));
    } finally {
      timer.close();
      made.forEach(path -> path.toFile().delete());
    }
  }

  /**
   * Some in each directory, with the permissions that Spark's files would get. {@code made} gets
   * what to delete, in order.
   */
  private static List<Address> offerOutputs(
      ServiceConnection service, Path socket, List<String> directories, List<Path> made)
      throws IOException {
    String name = "rdma-shuffle-doctor-" + UUID.randomUUID();
    List<String> own =
        directories.stream()
            .filter(each -> new File(each).isDirectory())
            .map(each -> Path.of(each, name).toAbsolutePath().toString())
            .toList();
    Notice.Hello hello = new Notice.Hello(name, own, 1, "");
    List<Notice.Output> outputs = new ArrayList<>();
    for (int map = 0; map < 8 * own.size(); map++) {
      OutputFiles.Paths paths = new SparkLayout(hello).of(0, map);
      for (Path file : List.of(paths.data(), paths.index())) {
        Path subdirectory = Objects.requireNonNull(file.getParent());
        made.add(0, file);
        made.addAll(List.of(subdirectory, Objects.requireNonNull(subdirectory.getParent())));
        Files.createDirectories(subdirectory);
        Files.write(file, new byte[0]);
      }
      outputs.add(new Notice.Output(0, map, Notice.Hold.EVICTED, false, true));
    }
    List<Address> addresses = service.greet(socket, hello).addresses();
    service.send(outputs);
    service.finish();
    return addresses;
  }
}
