package io.rdmashuffle.doctor;

import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.MemlockNeeds;
import io.rdmashuffle.nativehelpers.NativeLibrary;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.verbs.DeviceInventory;
import io.rdmashuffle.transport.verbs.VerbsProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;

/** Checks this host, as this process sees it. Needs no Spark. */
final class HostDoctor {
  private static final List<String> CHECKS =
      List.of(
          "library",
          "rdma-core",
          "devices",
          "ports",
          "addresses",
          "gid",
          "mtu",
          "memlock",
          "connection",
          "file");

  private final Arguments arguments;
  private final List<Finding> findings = new ArrayList<>();

  private HostDoctor(Arguments arguments) {
    this.arguments = arguments;
  }

  /** At least one finding for each check, in a fixed order. */
  static List<Finding> examine(Arguments arguments) {
    return new HostDoctor(withDirectories(arguments)).run();
  }

  /**
   * The same, and then the timed reads, which a cluster's executors would disturb, and the host
   * service.
   */
  static List<Finding> examineAndTime(Arguments arguments) {
    List<Finding> findings = new ArrayList<>(examine(arguments));
    if (findings.stream().noneMatch(Finding::failed)) {
      TransportOptions options = TransportOptions.defaults().withDevices(arguments.devices());
      withDirectories(arguments).directories().stream()
          .findFirst()
          .map(name -> PathChecks.measure(options, Path.of(name), arguments.timeout()))
          .ifPresent(findings::addAll);
    }
    findings.add(ServiceCheck.of(withDirectories(arguments), Notice.DEFAULT_SOCKET, Kind.VERBS));
    return findings;
  }

  private static Arguments withDirectories(Arguments arguments) {
    String directories =
        Objects.requireNonNullElse(
            System.getenv("SPARK_LOCAL_DIRS"), System.getProperty("java.io.tmpdir"));
    return arguments.withDefaults(List.of(), Arguments.split(directories));
  }

  private List<Finding> run() {
    List<Link> links = loadsLibrary() ? links() : List.of();
    int devices = (int) Math.max(1, links.stream().map(Link::device).distinct().count());
    findings.add(memlock(HostLimits.ofThisProcess().memlockBytes(), devices));
    if (findings.stream().noneMatch(Finding::failed)) {
      transfers();
    }
    for (String check : CHECKS) {
      if (findings.stream().noneMatch(finding -> finding.check().equals(check))) {
        findings.add(new Finding(check, Finding.Status.SKIP, "needs what failed"));
      }
    }
    findings.sort(Comparator.comparingInt(finding -> CHECKS.indexOf(finding.check())));
    return List.copyOf(findings);
  }

  private boolean loadsLibrary() {
    try {
      NativeLibrary.load();
    } catch (IOException e) {
      String message = String.valueOf(e.getMessage());
      findings.add(
          Finding.fail(message.startsWith("rdma-core") ? "rdma-core" : "library", message));
      return false;
    }
    findings.add(
        Finding.ok(
            "library",
            "loaded, for %s with pages of %s KiB"
                .formatted(
                    System.getProperty("os.arch"), HostLimits.ofThisProcess().pageBytes() >> 10)));
    findings.add(Finding.ok("rdma-core", "libibverbs and librdmacm are loaded"));
    return true;
  }

  /** Those that the plugin would use. */
  private List<Link> links() {
    DeviceInventory inventory;
    try {
      inventory = DeviceInventory.take();
    } catch (IOException e) {
      findings.add(Finding.fail("devices", String.valueOf(e.getMessage())));
      return List.of();
    }
    if (inventory.devices().stream().noneMatch(device -> device.obstacle().isEmpty())) {
      findings.add(Finding.fail("devices", inventory.obstacles()));
      return List.of();
    }
    findings.add(
        Finding.ok(
            "devices",
            inventory.devices().stream()
                .map(DeviceInventory.Device::name)
                .collect(Collectors.joining(", "))));
    if (!inventory.obstacles().isEmpty()) {
      findings.add(Finding.warn("devices", inventory.obstacles()));
    }
    PortChecks ports = new PortChecks(inventory, Path.of("/sys/class/infiniband"));
    findings.addAll(ports.states());
    if (findings.stream().anyMatch(Finding::failed)) {
      return List.of();
    }
    try {
      List<Link> links = inventory.choose(arguments.devices());
      for (Link link : links) {
        findings.add(Finding.ok("addresses", link.ip().getHostAddress() + " on " + link.device()));
      }
      findings.addAll(ports.of(links));
      return links;
    } catch (IOException e) {
      findings.add(Finding.fail("addresses", String.valueOf(e.getMessage())));
      return List.of();
    }
  }

  static Finding memlock(long limitBytes, int devices) {
    if (limitBytes == Long.MAX_VALUE) {
      return Finding.ok("memlock", "no limit applies to this process");
    }
    long least = MemlockNeeds.leastLimit(devices);
    if (limitBytes < least) {
      return Finding.fail(
          "memlock",
          "The limit is %s KiB, and an executor needs at least %s KiB. %s"
              .formatted(limitBytes >> 10, least >> 10, HostLimits.memlockRemedy()));
    }
    return Finding.warn(
        "memlock",
        "The limit of %s MiB bounds what an executor registers. %s"
            .formatted(limitBytes >> 20, HostLimits.memlockRemedy()));
  }

  private void transfers() {
    TransportOptions options = TransportOptions.defaults().withDevices(arguments.devices());
    try (Probe probe = Probe.open(options, new VerbsProvider(), arguments.timeout())) {
      probe.card.addresses().forEach(rail -> findings.add(connection(probe, rail)));
      if (findings.stream().noneMatch(Finding::failed)) {
        arguments.directories().forEach(name -> findings.add(file(probe, Path.of(name))));
      }
    } catch (IOException e) {
      findings.add(Finding.fail("connection", String.valueOf(e.getMessage())));
    }
  }

  private static Finding connection(Probe probe, Address rail) {
    try {
      Probe.Speed speed = probe.test(probe.card, rail);
      return Finding.ok(
          "connection",
          String.format(
              Locale.ROOT,
              "READ and WRITE verified through %s to itself; %.0f MB/s, %.0f microseconds",
              rail.host(),
              speed.megabytesPerSecond(),
              speed.latencyMicros()));
    } catch (IOException e) {
      return Finding.fail(
          "connection",
          "%s cannot reach itself: %s. Try rping on this address, and look at dmesg."
              .formatted(rail.host(), e.getMessage()));
    }
  }

  static Finding registered(Path directory, String fileSystem, boolean onlyWritable) {
    String seen = "registered and READ a file in " + directory;
    if (fileSystem.equals("zfs")) {
      return Finding.warn(
          "file",
          seen
              + ". On ZFS, pinning keeps a second copy of each byte. Put spark.local.dir on ext4 or XFS.");
    }
    return onlyWritable
        ? Finding.warn(
            "file",
            seen
                + ". This kernel pins a file only as if to write it, which takes a fault for each page and"
                + " may write it to disk again. Linux 6.2 and later do not.")
        : Finding.ok("file", seen);
  }

  private static Finding file(Probe probe, Path directory) {
    if (!Files.isDirectory(directory) || !Files.isWritable(directory)) {
      return Finding.fail(
          "file",
          directory + " is no directory that this user may write to. Name Spark's with --dir.");
    }
    try {
      probe.testFileIn(directory);
      return registered(
          directory, Files.getFileStore(directory).type(), probe.pinsOnlyWritableFiles());
    } catch (IOException e) {
      return Finding.fail(
          "file",
          "Cannot register and READ a file in %s: %s. Put spark.local.dir on a local file system."
              .formatted(directory, e.getMessage()));
    }
  }
}
