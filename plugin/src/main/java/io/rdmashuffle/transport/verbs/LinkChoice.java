package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.spi.Link;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Picks an endpoint's rails from an inventory, by the user's list or by default. */
final class LinkChoice {
  private static final int MAX_DEFAULT_RAILS = 4;

  /** A region has a key for each device, and one for tcp. */
  private static final int MAX_NAMED_RAILS = RemoteRegion.MAX_KEYS - 1;

  private static final Pattern IPV4 =
      Pattern.compile("((25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)(\\.(?!$)|$)){4}");
  private static final Pattern MEANT_AS_SUBNET =
      Pattern.compile(".*/.*|[\\d.]+|[\\da-f]*:[\\da-f]*:.*");

  private record Candidate(
      String port, String interfaceName, Link link, int megabits, boolean near) {}

  private final DeviceInventory inventory;

  /** On active ports of supported devices, IPv4 first. */
  private final List<Candidate> candidates = new ArrayList<>();

  LinkChoice(DeviceInventory inventory) {
    this.inventory = inventory;
    for (DeviceInventory.Device device : inventory.devices()) {
      for (DeviceInventory.Port port : device.ports()) {
        for (DeviceInventory.PortAddress address : port.addresses()) {
          if (port.active() && device.obstacle().isEmpty()) {
            String name = device.name() + ":" + port.number();
            candidates.add(
                new Candidate(
                    name,
                    address.interfaceName(),
                    address.link(),
                    port.megabitsPerSecond(),
                    device.near()));
          }
        }
      }
    }
    candidates.sort(Comparator.comparing(each -> each.link.ip() instanceof Inet6Address));
  }

  List<Link> choose(List<String> entries) throws IOException {
    List<String> named = entries.stream().map(String::strip).filter(e -> !e.isEmpty()).toList();
    Set<Candidate> chosen = new LinkedHashSet<>();
    for (String entry : named) {
      chosen.addAll(onePerInterface(matcherFor(entry.toLowerCase(Locale.ROOT))));
    }
    if (inventory.devices().stream().noneMatch(device -> device.obstacle().isEmpty())) {
      throw refusal("No RDMA device of this host can be used.");
    }
    if (candidates.isEmpty()) {
      boolean anyActive =
          inventory.devices().stream()
              .filter(device -> device.obstacle().isEmpty())
              .flatMap(d -> d.ports().stream())
              .anyMatch(DeviceInventory.Port::active);
      throw refusal(
          anyActive
              ? "No active RDMA port has an IP address. Give its interface one (IPoIB on InfiniBand)."
                  + " A pod needs hostNetwork, or an interface of its own on the RDMA network."
              : "No RDMA port is active. Check the cable, `ip link` and, on InfiniBand, the subnet manager.");
    }
    if (named.isEmpty()) {
      return limited(nearest(fastest(onePerInterface(any -> true))), MAX_DEFAULT_RAILS);
    }
    if (chosen.isEmpty()) {
      throw refusal(
          "No active RDMA port matches %s. Name a device, an interface or a subnet of this host."
              .formatted(named));
    }
    return limited(List.copyOf(chosen), MAX_NAMED_RAILS);
  }

  /**
   * READs are striped evenly, so the slowest rail would set the pace. A port whose rate is unknown
   * stays.
   */
  private static List<Candidate> fastest(List<Candidate> all) {
    int best = all.stream().mapToInt(Candidate::megabits).max().orElse(0);
    return all.stream().filter(each -> each.megabits == best || each.megabits == 0).toList();
  }

  /**
   * Drops a port on another NUMA node if a near one is on its subnet. One on a subnet of its own
   * stays, since it may be the only one that a peer shares.
   */
  private static List<Candidate> nearest(List<Candidate> all) {
    List<Link> near = all.stream().filter(Candidate::near).map(Candidate::link).toList();
    return all.stream()
        .filter(each -> each.near || near.stream().noneMatch(link -> link.contains(each.link.ip())))
        .toList();
  }

  private List<Candidate> onePerInterface(Predicate<Candidate> matcher) {
    Set<String> seen = new HashSet<>();
    return candidates.stream().filter(matcher).filter(c -> seen.add(c.interfaceName)).toList();
  }

  /** A port's second interface, such as a VLAN, adds no bandwidth, so it comes last. */
  private static List<Link> limited(List<Candidate> chosen, int most) {
    Set<String> ports = new HashSet<>();
    List<Candidate> firsts = chosen.stream().filter(each -> ports.add(each.port)).toList();
    return Stream.concat(firsts.stream(), chosen.stream())
        .map(Candidate::link)
        .distinct()
        .limit(most)
        .toList();
  }

  private Predicate<Candidate> matcherFor(String entry) throws IOException {
    Link subnet = MEANT_AS_SUBNET.matcher(entry).matches() ? parseSubnet(entry) : null;
    if (subnet != null ? subnet.ip().isLoopbackAddress() : entry.matches("lo|localhost")) {
      throw refusal(
          "'%s' is loopback, which RDMA cannot use. Name a device, an interface or a subnet."
              .formatted(entry));
    }
    if (subnet != null) {
      return each -> subnet.contains(each.link.ip());
    }
    return each ->
        Stream.of(each.link.device(), each.port, each.interfaceName)
            .anyMatch(entry::equalsIgnoreCase);
  }

  /** Hands InetAddress nothing but literals, so that it never asks DNS. */
  private Link parseSubnet(String entry) throws IOException {
    int slash = entry.indexOf('/');
    String host = slash < 0 ? entry : entry.substring(0, slash);
    try {
      if (host.matches("[\\da-f.]*:[\\da-f:.]*") || IPV4.matcher(host).matches()) {
        InetAddress ip = InetAddress.getByName(host.contains(":") ? "[" + host + "]" : host);
        int bits = 8 * ip.getAddress().length;
        int prefixLength = slash < 0 ? bits : Integer.parseInt(entry.substring(slash + 1));
        if (prefixLength >= 0 && prefixLength <= bits) {
          return new Link(ip, prefixLength, "");
        }
      }
    } catch (UnknownHostException | NumberFormatException e) {
      throw malformed(entry);
    }
    throw malformed(entry);
  }

  private IOException malformed(String entry) {
    return refusal(
        "'%s' is no address or subnet. Write one as 192.0.2.0/24 or 2001:db8::/32."
            .formatted(entry));
  }

  private IOException refusal(String problem) {
    return new IOException(
        (problem + " " + inventory.obstacles()).strip() + " This host has: " + inventory + ".");
  }
}
