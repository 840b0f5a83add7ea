package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.EndpointConfig;
import io.rdmashuffle.transport.spi.PagingSelfTest;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/**
 * A program's place on the network: its devices, threads, regions and connections. Thread-safe.
 * Registering, listening and closing may block, so keep them off transport threads.
 */
public final class Endpoint implements AutoCloseable {

  private final List<Transport> transports;
  private final EndpointConfig options;
  private final Scheduler scheduler;
  private final Connector connector;
  private final Domain.Shared shared;

  /** Of the regions that are registered with this object itself. */
  private final Domain own;

  /** Takes over the transports and the scheduler. */
  @Internal
  public Endpoint(
      List<Transport> transports, TransportOptions options, Scheduler scheduler, Random jitter)
      throws IOException {
    if (transports.isEmpty() || transports.size() > RemoteRegion.MAX_KEYS) {
      throw new IllegalArgumentException(
          "An endpoint has 1 to " + RemoteRegion.MAX_KEYS + " devices, not " + transports.size());
    }
    this.transports = List.copyOf(transports);
    this.options = options.config();
    this.scheduler = scheduler;
    this.connector = new Connector(this.transports, this.options, scheduler, jitter);
    this.shared = new Domain.Shared(this.transports);
    this.own = shared.newDomain();
  }

  /**
   * Opens each provider's devices and starts their threads.
   *
   * @param providers in order of preference
   * @throws IOException with the cause and the remedy, if any provider cannot run here
   */
  public static Endpoint open(TransportOptions options, Provider... providers) throws IOException {
    List<Transport> transports = new ArrayList<>();
    try {
      for (Provider provider : providers) {
        transports.addAll(provider.open(options));
      }
      return new Endpoint(transports, options, Scheduler.onOwnThread(), new Random());
    } catch (IOException | RuntimeException e) {
      transports.forEach(Transport::close);
      throw e;
    }
  }

  /** The kinds of transport that this endpoint has, in order of preference. */
  public List<Kind> kinds() {
    return transports.stream().map(Transport::kind).distinct().toList();
  }

  /** How many times a registered byte counts against the memlock limit: once for each device. */
  public int pinningDevices() {
    return (int) transports.stream().filter(transport -> transport.kind() == Kind.VERBS).count();
  }

  /**
   * The most pinned memory that the connections to and from one peer take on adapters, over all
   * devices. Half of it is used only while blocks are staged.
   */
  @Internal
  public long queueBytesPerPeer() {
    return transports.stream().mapToLong(Transport::queueBytesPerPeer).sum();
  }

  /** How many regions every device has room for. */
  @Internal
  public int maxRegions() {
    return transports.stream().mapToInt(Transport::maxRegions).min().orElseThrow();
  }

  /**
   * Allocates zeroed native memory and registers it. Closing the region frees it.
   *
   * @throws IOException if the memory cannot be had or a device refuses it
   * @throws IllegalArgumentException unless the length is from 1 to {@link Region#MAX_BYTES}
   */
  public Region allocate(int length, Access access) throws IOException {
    return own.allocate(length, access);
  }

  /**
   * Registers the remaining bytes of a direct buffer, which stays yours and is kept reachable.
   *
   * @throws IOException if a device refuses it
   * @throws IllegalArgumentException for a heap buffer, a read-only one that would be written, or a
   *     length outside 1 to {@link Region#MAX_BYTES}
   */
  public Region register(ByteBuffer buffer, Access access) throws IOException {
    return own.register(buffer, access);
  }

  /**
   * Registers part of a file for peers to READ, with no copy. On verbs its pages stay pinned until
   * the region closes. The file may be deleted or replaced at any time. Never change it in place,
   * even just after closing the region: on tcp, a socket may still refer to its pages. Before Linux
   * 6.2, verbs needs permission to write the file, though it never does.
   *
   * @throws IOException if the file is missing or too short, or a device refuses it
   * @throws IllegalArgumentException unless the length is from 1 to {@link Region#MAX_BYTES}
   */
  public Region registerFile(Path file, long offset, int length) throws IOException {
    return own.registerFile(file, offset, length, null);
  }

  /** The regions that the calls above register, which has more ways to register files. */
  @Internal
  public Domain domain() {
    return own;
  }

  /** A further set of regions, on the same threads, which no peer of another set can reach. */
  @Internal
  public Domain newDomain() throws IOException {
    return shared.newDomain();
  }

  /**
   * Finds out what {@link Domain#registerPagedFile} is good for here, by READing a scratch file on
   * every link. It blocks, and any failure becomes the reason of {@code NONE}.
   *
   * @param scratchDirectory on the file system of the files that will be registered
   */
  @Internal
  public Paging testPaging(Path scratchDirectory) {
    return new PagingSelfTest(this, transports).run(scratchDirectory);
  }

  /**
   * Listens on every rail. A peer that shows the token can reach all remotely accessible regions of
   * this endpoint; any other is rejected before it has a queue pair.
   *
   * @throws IOException if a port is taken or a device refuses
   */
  public Listener listen(Token token, ConnectionHandler handler) throws IOException {
    Listener listener = listen();
    listener.admit(token, own, handler, Transport.Room.ALWAYS);
    return listener;
  }

  /**
   * Listens on every rail, and rejects every peer until its token is {@link Listener#admit
   * admitted}.
   */
  @Internal
  public Listener listen() throws IOException {
    return Listener.open(transports, options);
  }

  /**
   * Connects, from the local address that best fits the peer's, and tries again with back-off until
   * the timeout. Blocks only to resolve a host name. The future fails with a {@link
   * TransportException} that has the last attempt's reason; {@code REJECTED} and {@code VERSION}
   * end it at once.
   */
  public CompletableFuture<Connection> connect(
      Address peer, Token token, ConnectionHandler handler, Duration timeout) {
    try {
      return connector.connect(connector.routesTo(List.of(peer)).get(0), token, handler, timeout);
    } catch (TransportException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /**
   * Connects every rail to a peer, on the most preferred transport that both ends have. The future
   * completes with the first rail, and fails as {@link #connect} does when all have failed.
   *
   * @param peer what its {@link Listener#addresses} gave
   */
  public CompletableFuture<Rails> connectRails(
      List<Address> peer, Token token, ConnectionHandler handler, Duration timeout) {
    try {
      return new Rails(connector, scheduler, connector.routesTo(peer), token, handler, timeout)
          .start();
    } catch (TransportException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** Why one of its devices has failed for good, after which it can register nothing. */
  @Internal
  public Optional<String> failure() {
    return transports.stream().flatMap(transport -> transport.failure().stream()).findFirst();
  }

  /** How many keys each region has. */
  @Internal
  public int keyCount() {
    return transports.size();
  }

  @Internal
  public Scheduler scheduler() {
    return scheduler;
  }

  /** Closes every listener, connection and region, and ends the threads. Twice is harmless. */
  @Override
  public void close() {
    if (!shared.stopRegistering()) {
      return;
    }
    connector.close();
    transports.forEach(Transport::disconnectAll);
    shared.closeDomains();
    transports.forEach(Transport::close);
    scheduler.close();
  }
}
