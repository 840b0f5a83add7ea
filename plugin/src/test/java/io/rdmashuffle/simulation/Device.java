package io.rdmashuffle.simulation;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** An adapter in memory. It opens no socket, and hands a freed key out again at once. */
final class Device implements Transport {
  /**
   * Registered memory.
   *
   * @param pagedFile null unless it is paged
   */
  record Mapping(Memory memory, long iova, Access access, Path pagedFile, DeviceDomain domain) {}

  /** A listener. */
  record Port(Device device, Acceptor acceptor) {}

  final World world;
  final int host;
  final int mtuBytes;
  final Map<Integer, Mapping> mappings = new HashMap<>();
  final Set<QueuePair> queuePairs = new LinkedHashSet<>();
  final Set<CompletableFuture<Connection>> attempts = new LinkedHashSet<>();

  /** Checks the executor's bounds. It runs whenever the device has taken on something. */
  Runnable audit = () -> {};

  /** Runs inside each registration and deregistration. */
  Runnable duringCall = () -> {};

  /** While set, nothing to or from this device arrives. */
  boolean unplugged;

  long pinnedBytes;
  long pagedBytes;
  int domains;
  int windows;
  int connects;
  int refusedKeys;
  int readChains;

  private final Link link;
  private final BitSet keys = new BitSet();
  private boolean closed;

  private Device(World world, int host, int rail) {
    this.world = world;
    this.host = host;
    this.mtuBytes = rail == world.limits.rails - 1 ? world.limits.mtuBytes : 4096;
    byte[] ip = {10, (byte) rail, (byte) (host >> 8), (byte) host};
    try {
      this.link = new Link(InetAddress.getByAddress(ip), 16, "sim" + rail);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<Device> allOf(World world, int host) {
    return IntStream.range(0, world.limits.rails)
        .mapToObj(rail -> new Device(world, host, rail))
        .toList();
  }

  InetSocketAddress address() {
    return new InetSocketAddress(link.ip(), 1);
  }

  boolean isClosed() {
    return closed;
  }

  /** Windows are known by their length, which tests choose so that no tile has it. */
  boolean isWindow(Mapping mapping) {
    return !mapping.memory.isFile()
        && mapping.access == Access.REMOTE_READ
        && mapping.memory.length() == world.limits.windowBytes;
  }

  @Override
  public Kind kind() {
    return Kind.VERBS;
  }

  @Override
  public List<Link> links() {
    return List.of(link);
  }

  @Override
  public boolean ordersMessagesWithReads() {
    return world.limits.messagesApart;
  }

  @Override
  public Optional<Memory.Placement> placeForPaging(Path file, long offset, int length) {
    world.fileBeingPaged = file;
    return Optional.empty();
  }

  @Override
  public DeviceDomain newDomain() {
    domains++;
    return new DeviceDomain() {
      @Override
      public Registration register(Memory memory, long iova, Access access) throws IOException {
        return Device.this.register(memory, iova, access, this);
      }

      @Override
      public void close() {
        domains--;
      }
    };
  }

  private Registration register(Memory memory, long iova, Access access, DeviceDomain domain)
      throws IOException {
    Path pagedFile = memory.isPaged() ? world.fileBeingPaged : null;
    Mapping mapping = new Mapping(memory, iova, access, pagedFile, domain);
    world.require(pagedFile == null || world.limits.paging != Paging.Mode.NONE, "paging is off");
    world.require(access != Access.REMOTE_READ_WRITE, "a region is remotely writable");
    if ((memory.isFile() || isWindow(mapping)) && world.happens(world.faults.refused)) {
      throw new IOException("The simulated device is out of memory");
    }
    duringCall.run();
    int key = keys.nextClearBit(0);
    keys.set(key);
    mappings.put(key, mapping);
    count(mapping, 1);
    audit.run();
    return new Registration(
        key,
        key,
        () -> {
          world.require(mappings.remove(key, mapping), "a region was deregistered twice");
          duringCall.run();
          keys.clear(key);
          count(mapping, -1);
        });
  }

  private void count(Mapping mapping, int sign) {
    if (mapping.memory.isFile()) {
      long page = world.limits.pageBytes;
      long first = mapping.memory.fileOffset();
      long last = first + mapping.memory.length() - 1;
      long bytes = sign * (last / page - first / page + 1) * page;
      if (mapping.memory.isPaged()) {
        pagedBytes += bytes;
      } else {
        pinnedBytes += bytes;
      }
    } else if (isWindow(mapping)) {
      windows += sign;
    }
  }

  @Override
  public Listening listen(Link on, int port, Acceptor acceptor) {
    Port listener = new Port(this, acceptor);
    world.ports.put(address(), listener);
    return new Listening() {
      @Override
      public Address address() {
        return new Address(Kind.VERBS, link.ip().getHostAddress(), 1, link.device());
      }

      @Override
      public void close() {
        world.ports.remove(Device.this.address(), listener);
      }
    };
  }

  @Override
  public CompletableFuture<Connection> connect(Call call) {
    CompletableFuture<Connection> result = new CompletableFuture<>();
    if (closed) {
      refuse(result, Reason.CLOSED);
      return result;
    }
    connects++;
    attempts.add(result);
    audit.run();
    Runnable cancelDeadline =
        world.clock.after(
            call.deadlineNanos() - world.clock.now(), () -> refuse(result, Reason.TIMEOUT));
    result.whenComplete((connection, thrown) -> cancelDeadline.run());
    world.clock.after(
        world.delay(),
        () -> answer(result, world.ports.get(call.peer()), call.token(), call.handler()));
    return result;
  }

  private void answer(
      CompletableFuture<Connection> result, Port port, Token token, ConnectionHandler handler) {
    boolean cut = unplugged || (port != null && port.device.unplugged);
    if (result.isDone() || cut || world.happens(world.faults.lost)) {
      return;
    }
    Tenant tenant = port == null ? null : port.acceptor.tenants().apply(token);
    if (port == null) {
      refuse(result, Reason.REFUSED);
    } else if (tenant == null || !tenant.room().forConnection(false)) {
      refuse(result, tenant == null ? Reason.REJECTED : Reason.BUSY);
    } else if (world.happens(world.faults.broken)) {
      refuse(result, Reason.UNREACHABLE);
    } else {
      attempts.remove(result);
      result.complete(QueuePair.join(this, handler, port, tenant));
      audit.run();
    }
  }

  private void refuse(CompletableFuture<Connection> result, Reason reason) {
    attempts.remove(result);
    result.completeExceptionally(new TransportException(reason, "simulated " + reason));
  }

  @Override
  public void disconnectAll() {
    closed = true;
    world.ports.values().removeIf(port -> port.device == this);
    new ArrayList<>(attempts).forEach(attempt -> refuse(attempt, Reason.CLOSED));
    new ArrayList<>(queuePairs).forEach(QueuePair::destroy);
  }

  @Override
  public void close() {
    world.require(mappings.isEmpty(), "a region outlived its endpoint");
    world.require(domains == 0, "a protection domain outlived its endpoint");
    world.require(queuePairs.isEmpty(), "a queue pair outlived its endpoint");
  }
}
