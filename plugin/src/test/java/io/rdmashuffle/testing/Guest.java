package io.rdmashuffle.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A Soft-RoCE guest of {@code it/with-rdma}. Links, devices and addresses are listed in the same
 * order, on both guests.
 *
 * <p>Tests use it to break links and devices, so it never stands for a real host: outside a guest,
 * {@link #here()} skips the test. Later tests share the boot, so restore what you change.
 */
public final class Guest {
  private final boolean remote;

  private Guest(boolean remote) {
    this.remote = remote;
  }

  /** Whether this JVM runs in a guest. */
  public static boolean isPresent() {
    return "guest".equals(System.getenv("RDMA_BED"));
  }

  /** Whether a second guest is linked to this one. */
  public static boolean hasPeer() {
    return isPresent() && System.getenv("RDMA_BED_PEER") != null;
  }

  /** Whether this JVM runs in a guest that was booted with {@code --paging}. */
  public static boolean pagesOnDemand() {
    return isPresent() && Boolean.parseBoolean(System.getenv("RDMA_BED_PAGING"));
  }

  /** The guest that this JVM runs in. */
  public static Guest here() {
    assumeTrue(isPresent(), "Needs a Soft-RoCE guest; run the test with it/junit --guest");
    return new Guest(false);
  }

  /** The other guest. Only the first guest can run commands on its peer. */
  public static Guest peer() {
    if (!hasPeer()) {
      throw new IllegalStateException("There is no second guest; mark the test @TwoHosts");
    }
    return new Guest(true);
  }

  /** With two guests, this name resolves to the management link, which has no RDMA. */
  public String hostName() {
    return remote ? System.getenv("RDMA_BED_PEER") : read("/proc/sys/kernel/hostname");
  }

  /** RDMA devices, such as {@code rxe0}. */
  public List<String> devices() {
    return words("RDMA_BED_DEVICES");
  }

  /** The network interfaces under those devices, such as {@code link0}. */
  public List<String> links() {
    return words("RDMA_BED_LINKS");
  }

  public List<InetAddress> ipv4() {
    return addresses("IPV4");
  }

  public List<InetAddress> ipv6() {
    return addresses("IPV6");
  }

  /** The first link's IPv4 address. */
  public InetAddress address() {
    return ipv4().get(0);
  }

  /** One of the kernel's counters for a device, such as {@code sent_pkts}. */
  public long counter(String device, String name) {
    return Long.parseLong(read("/sys/class/infiniband/" + device + "/ports/1/hw_counters/" + name));
  }

  /** RDMA packets, of up to 4 KiB each, that a device has received; also from its own guest. */
  public long packetsReceived(String device) {
    return counter(device, "rcvd_pkts");
  }

  /** The same, over all devices. */
  public long packetsReceived() {
    return devices().stream().mapToLong(this::packetsReceived).sum();
  }

  /** What the kernel keeps from reclaim, for all processes together. */
  public long lockedBytes() {
    // Each processor counts in batches, which these writes empty.
    String kibibytes =
        shell(
            "echo 1 | tee /proc/sys/vm/compact_memory /proc/sys/vm/stat_refresh >/dev/null;"
                + " awk '/^Mlocked:/ {print $2}' /proc/meminfo");
    return Long.parseLong(kibibytes) << 10;
  }

  /** Gives every link this RDMA MTU, 4096 or 1024. Connections that are open keep theirs. */
  public void setMtu(int bytes) {
    for (String link : links()) {
      run("ip", "link", "set", link, "mtu", bytes == 4096 ? "9000" : "1500");
    }
  }

  /** Runs a command, fails unless its exit status is 0, and returns its output. */
  public String run(String... command) {
    try (Child child = start(command)) {
      return child.awaitSuccess();
    }
  }

  /** Like {@link #run}, for a shell script that ends at its first failed command. */
  public String shell(String script) {
    return run("sh", "-ec", script);
  }

  public Child start(String... command) {
    return new Child(remote ? List.of("on-peer") : List.of(), List.of(command));
  }

  /** Starts a main class with this JVM's class path and options. */
  public Child startJava(Class<?> main, String... arguments) {
    return start(Child.javaCommand(List.of(), main, arguments));
  }

  private String read(String file) {
    try {
      return (remote ? run("cat", file) : Files.readAllLines(Path.of(file)).get(0)).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<InetAddress> addresses(String family) {
    return words((remote ? "RDMA_BED_PEER_" : "RDMA_BED_") + family).stream()
        .map(Guest::parseAddress)
        .toList();
  }

  private static InetAddress parseAddress(String literal) {
    try {
      return InetAddress.getByName(literal);
    } catch (UnknownHostException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<String> words(String variable) {
    return List.of(System.getenv(variable).split(" "));
  }
}
