package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.nativehelpers.NativeLibrary;
import io.rdmashuffle.transport.Internal;
import io.rdmashuffle.transport.spi.Link;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** This host's RDMA devices, ports and addresses at one moment. It holds nothing open. */
@Internal
public record DeviceInventory(List<Device> devices) {
  // Of enum ibv_transport_type, and of the PCI vendors.
  private static final int TRANSPORT_IB = 0;
  private static final int TRANSPORT_IWARP = 1;
  private static final int AMAZON = 0x1d0f;
  private static final int MICROSOFT = 0x1414;

  /**
   * A device and its limits, which are those of {@code ibv_query_device}.
   *
   * @param obstacle empty, or a sentence on why the verbs transport cannot run on this kind
   * @param near whether this process may run on the device's NUMA node
   */
  public record Device(
      String name,
      String obstacle,
      boolean near,
      int maxQpWr,
      int maxCqe,
      int maxMr,
      int maxInitiatorDepth,
      int maxResponderResources,
      List<Port> ports) {}

  /** A port, numbered from 1. Its link layer is Ethernet or InfiniBand. An unknown rate is 0. */
  public record Port(
      int number,
      boolean active,
      int mtuBytes,
      boolean ethernet,
      int maxMessageBytes,
      int megabitsPerSecond,
      List<PortAddress> addresses) {}

  /** An address that rdma_cm takes to a port. */
  public record PortAddress(String interfaceName, Link link) {}

  private record Bound(int port, PortAddress address) {}

  /**
   * Asks the kernel.
   *
   * @throws IOException with the cause and the remedy, unless there is at least one usable device
   */
  public static DeviceInventory take() throws IOException {
    NativeLibrary.load();
    try (NativeResources resources = new NativeResources()) {
      List<Long> contexts = openDevices(resources);
      List<Bound> bound = bindEveryAddress();
      List<Device> devices = new ArrayList<>();
      for (long context : contexts) {
        devices.add(describe(context, bound));
      }
      devices.sort(Comparator.comparing(Device::name));
      return new DeviceInventory(List.copyOf(devices));
    }
  }

  /**
   * The links that an endpoint would use, one for each rail.
   *
   * @param entries as {@code TransportOptions.withDevices} takes them
   * @throws IOException with what this host has, if there would be none
   */
  public List<Link> choose(List<String> entries) throws IOException {
    return new LinkChoice(this).choose(entries);
  }

  /** Why some devices are never chosen, and the remedy. Empty if all could be. */
  public String obstacles() {
    String all =
        devices.stream()
            .map(Device::obstacle)
            .filter(each -> !each.isEmpty())
            .collect(Collectors.joining(" "));
    return all.isEmpty()
        ? ""
        : all + " Without RDMA, use the tcp transport: spark.shuffle.rdma.transports=tcp.";
  }

  Device device(String name) {
    return devices.stream().filter(device -> device.name.equals(name)).findFirst().orElseThrow();
  }

  @Override
  public String toString() {
    List<String> ports = new ArrayList<>();
    for (Device device : devices) {
      if (!device.obstacle.isEmpty()) {
        ports.add(device.name + " (unusable)");
        continue;
      }
      for (Port port : device.ports) {
        String addresses =
            port.addresses.stream()
                .map(
                    each ->
                        "%s %s/%s"
                            .formatted(
                                each.interfaceName,
                                each.link.ip().getHostAddress(),
                                each.link.prefixLength()))
                .collect(Collectors.joining(", "));
        ports.add(
            "%s:%s (%s, %s, MTU %s, %s)"
                .formatted(
                    device.name,
                    port.number,
                    port.active ? "active" : "down",
                    port.ethernet ? "Ethernet" : "InfiniBand",
                    port.mtuBytes,
                    addresses.isEmpty() ? "no address" : addresses));
      }
    }
    return String.join("; ", ports);
  }

  /** Those that open. A container often sees devices that it may not use. */
  private static List<Long> openDevices(NativeResources resources) throws IOException {
    long list;
    try {
      list = resources.add(NativeHelpers.listDevices(), NativeHelpers::freeDeviceList);
    } catch (NativeCallException e) {
      throw e.errno() == NativeCallException.ENOSYS ? noDevice(e) : e;
    }
    List<Long> contexts = new ArrayList<>();
    NativeCallException refusal = null;
    for (int index = 0; ; index++) {
      try {
        long context = NativeHelpers.openDevice(list, index);
        if (context == 0) {
          break;
        }
        contexts.add(resources.add(context, NativeHelpers::closeDevice));
      } catch (NativeCallException e) {
        refusal = e;
      }
    }
    if (contexts.isEmpty()) {
      Optional<IOException> denial = DeviceNodes.denial(refusal);
      throw denial.orElse(refusal != null ? refusal : noDevice(null));
    }
    return contexts;
  }

  private static IOException noDevice(@Nullable Throwable cause) {
    return new IOException(
        "This host has no RDMA device that this process can see. Check that `rdma link` lists one,"
            + " that its driver for rdma-core is installed (ibverbs-providers on Debian), and that"
            + " this user may read and write /dev/infiniband/*.",
        cause);
  }

  private static Device describe(long context, List<Bound> bound) throws IOException {
    String name = NativeHelpers.deviceName(context);
    int[] limits = NativeHelpers.queryDevice(context);
    List<Port> ports = new ArrayList<>();
    for (int number = 1; number <= limits[0]; number++) {
      List<PortAddress> addresses = new ArrayList<>();
      for (Bound each : bound) {
        if (each.port == number && each.address.link.device().equals(name)) {
          addresses.add(each.address);
        }
      }
      int[] port = NativeHelpers.queryPort(context, number);
      ports.add(
          new Port(
              number,
              port[0] != 0,
              port[1],
              port[2] != 0,
              port[3],
              Topology.megabitsPerSecond(name, number),
              List.copyOf(addresses)));
    }
    return new Device(
        name,
        obstacle(name, limits[6], limits[7], limits[8] != 0, ports),
        Topology.isNear(name),
        limits[1],
        limits[2],
        limits[3],
        limits[4],
        limits[5],
        List.copyOf(ports));
  }

  private static String obstacle(
      String name, int transport, int vendor, boolean hasGuid, List<Port> ports) {
    if (vendor == AMAZON) {
      return name + " is an Amazon EFA, which has neither rdma_cm nor reliable connections.";
    }
    if (transport == TRANSPORT_IWARP) {
      return name + " runs iWARP, which is not supported. Some adapters can be switched to RoCE.";
    }
    if (transport != TRANSPORT_IB) {
      return name + " runs neither InfiniBand nor RoCE.";
    }
    if (ports.stream().anyMatch(port -> !port.addresses.isEmpty())) {
      return "";
    }
    // Linux 6.12 gives it no vendor.
    if (vendor == MICROSOFT || name.startsWith("mana")) {
      return name + " is a Microsoft MANA, and rdma_cm takes no address to it on this kernel.";
    }
    return hasGuid
        ? ""
        : name
            + " has no node GUID, as a new SR-IOV function may, so rdma_cm takes no address to it."
            + " Give the function a MAC address, or a GUID on InfiniBand, with `ip link set PF vf`,"
            + " and bind its driver again.";
  }

  /** Only rdma_cm knows the port behind an address, through VLANs, bonds and IPoIB. */
  private static List<Bound> bindEveryAddress() throws IOException {
    List<NetworkInterface> interfaces = Collections.list(NetworkInterface.getNetworkInterfaces());
    interfaces.sort(Comparator.comparing(NetworkInterface::getName));
    List<Bound> bound = new ArrayList<>();
    try (EventChannel channel = new EventChannel()) {
      for (NetworkInterface each : interfaces) {
        for (InterfaceAddress address : usableAddresses(each)) {
          // Drops the scope, which Java gives to every IPv6 address and no peer could use.
          InetAddress ip = InetAddress.getByAddress(address.getAddress().getAddress());
          try (CmId id = channel.createId()) {
            if (bindsToDevice(id, ip)) {
              String device = NativeHelpers.deviceName(id.context());
              Link link = new Link(ip, address.getNetworkPrefixLength(), device);
              bound.add(new Bound(id.devicePort(), new PortAddress(each.getName(), link)));
            }
          }
        }
      }
    }
    return bound;
  }

  private static List<InterfaceAddress> usableAddresses(NetworkInterface candidate) {
    try {
      if (!candidate.isUp() || candidate.isLoopback()) {
        return List.of();
      }
    } catch (SocketException vanished) {
      return List.of();
    }
    List<InterfaceAddress> addresses = new ArrayList<>(candidate.getInterfaceAddresses());
    // Java lists an interface's primary address last.
    Collections.reverse(addresses);
    addresses.removeIf(
        each ->
            each.getAddress().isLoopbackAddress()
                || (each.getAddress() instanceof Inet6Address ip && ip.isLinkLocalAddress()));
    return addresses;
  }

  private static boolean bindsToDevice(CmId id, InetAddress ip) throws IOException {
    try {
      id.bind(ip, 0);
      return id.context() != 0;
    } catch (NativeCallException e) {
      return switch (e.errno()) {
        case NativeCallException.ENODEV,
            NativeCallException.EADDRNOTAVAIL,
            NativeCallException.ENOENT,
            NativeCallException.EPERM,
            NativeCallException.EACCES ->
            false;
        default -> throw e;
      };
    }
  }
}
