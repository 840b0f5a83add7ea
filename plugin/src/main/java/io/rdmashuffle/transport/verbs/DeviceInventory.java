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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** This host's RDMA devices, ports and addresses at one moment. It holds nothing open. */
@Internal
public record DeviceInventory(List<Device> devices) {
  /** A device and its limits, which are those of {@code ibv_query_device}. */
  public record Device(
      String name,
      int maxQpWr,
      int maxCqe,
      int maxMr,
      int maxInitiatorDepth,
      int maxResponderResources,
      List<Port> ports) {}

  /** A port, numbered from 1. Its link layer is Ethernet or InfiniBand. */
  public record Port(
      int number,
      boolean active,
      int mtuBytes,
      boolean ethernet,
      int maxMessageBytes,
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

  Device device(String name) {
    return devices.stream().filter(device -> device.name.equals(name)).findFirst().orElseThrow();
  }

  @Override
  public String toString() {
    List<String> ports = new ArrayList<>();
    for (Device device : devices) {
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
      throw refusal != null ? refusal : noDevice(null);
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
          new Port(number, port[0] != 0, port[1], port[2] != 0, port[3], List.copyOf(addresses)));
    }
    return new Device(
        name, limits[1], limits[2], limits[3], limits[4], limits[5], List.copyOf(ports));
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
