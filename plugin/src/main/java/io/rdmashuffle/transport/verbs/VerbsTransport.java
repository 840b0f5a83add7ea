package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.EndpointConfig;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * One RDMA device. Its thread owns every id and queue pair; memory is registered on the caller's.
 * When the device fails or is removed, all that it held is released, and later calls say why.
 */
final class VerbsTransport implements Transport, ProgressLoop.Work, SharedContext.Member {
  private static final Log LOG = Log.of(VerbsTransport.class);
  private static final int COMPLETION_READY = 1;
  private static final int CM_READY = 2;
  private static final int ASYNC_READY = 4;
  private static final String CLOSED = "the endpoint closed";

  private final List<Link> links;
  final EndpointConfig options;
  final AcceptTimeouts timeouts;
  final ProgressLoop loop;
  final OpenDevice device;
  private volatile @Nullable String deviceFailure;
  private boolean disconnected;
  private int accepted;

  VerbsTransport(
      DeviceInventory.Device limits,
      List<Link> links,
      EndpointConfig options,
      AcceptTimeouts timeouts)
      throws IOException {
    this.links = List.copyOf(links);
    this.options = options;
    this.timeouts = timeouts;
    loop = new ProgressLoop(limits.name(), this);
    device = new OpenDevice(limits, links.get(0), options, this, loop::execute);
    try {
      loop.start(
          device.completions.fd(),
          device.channel.fd(),
          NativeHelpers.asyncEventFd(device.contextHandle()));
    } catch (IOException e) {
      device.close();
      throw e;
    }
  }

  @Override
  public Kind kind() {
    return Kind.VERBS;
  }

  @Override
  public List<Link> links() {
    return links;
  }

  @Override
  public int maxRegions() {
    return device.maxRegions();
  }

  @Override
  public long queueBytesPerPeer() {
    return links.size() * QueueMemory.perPeer(device.queueDepth(), Memory.pageBytes());
  }

  @Override
  public boolean ordersMessagesWithReads() {
    return true;
  }

  @Override
  public Optional<String> failure() {
    return Optional.ofNullable(deviceFailure);
  }

  @Override
  public Optional<String> pagingObstacle() {
    return device.pagesOnDemand
        ? Optional.empty()
        : Optional.of(device.name() + " or its driver does not offer on-demand paging for READs");
  }

  @Override
  public Optional<Memory.Placement> placeForPaging(Path file, long offset, int length)
      throws IOException {
    Optional<String> obstacle = pagingObstacle();
    if (obstacle.isPresent()) {
      throw new IOException(obstacle.get() + ". Pin the file instead.");
    }
    return Optional.of(PagedAddresses.OF_THIS_PROCESS.map(file, offset, length));
  }

  @Override
  public DeviceDomain newDomain() throws IOException {
    requireDevice();
    return device.domains.newDomain();
  }

  @Override
  public Listening listen(Link link, int port, Acceptor acceptor) throws IOException {
    CompletableFuture<Listening> result = new CompletableFuture<>();
    loop.runAndWait(
        () -> {
          try {
            requireUsable();
            Listening listener = new VerbsListener(this, link, port, acceptor);
            if (!result.complete(listener)) {
              listener.close();
            }
          } catch (IOException e) {
            result.completeExceptionally(e);
          }
        });
    result.completeExceptionally(new IOException("Cannot listen on " + link + ": " + CLOSED));
    try {
      return result.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
    }
  }

  @Override
  public CompletableFuture<Connection> connect(Call call) {
    ConnectAttempt attempt = new ConnectAttempt(this, call);
    if (!loop.offer(attempt::start)) {
      attempt.abort(Reason.CLOSED, CLOSED);
    }
    return attempt.result;
  }

  @Override
  public void disconnectAll() {
    loop.runAndWait(() -> abortAll(Reason.CLOSED, CLOSED));
  }

  @Override
  public void close() {
    loop.stop();
  }

  private void requireDevice() throws TransportException {
    String failure = deviceFailure;
    if (failure != null) {
      throw new TransportException(Reason.LOCAL, failure);
    }
  }

  @Override
  public void onPortDown(int port) {
    loop.execute(() -> failPort(port));
  }

  @Override
  public void onCompletionQueueError(long cqHandle) {
    loop.execute(
        () -> {
          if (cqHandle == device.completions.handle()) {
            failDevice("broke its completion queue");
          }
        });
  }

  @Override
  public void onDeviceFailure(String message) {
    loop.execute(() -> failDevice(message));
  }

  // The rest is for the device's thread.

  void requireUsable() throws TransportException {
    requireDevice();
    if (disconnected) {
      throw new TransportException(Reason.CLOSED, "The endpoint is closed");
    }
  }

  /** Peers must leave room in the completion queue for this side's own connections. */
  boolean canAccept() {
    return accepted < options.maxAcceptedConnections
        && !device.completions.receiveSlots.isThreeQuartersTaken();
  }

  /** Optional connections leave half of all room to peers that have no connection yet. */
  boolean hasRoomToSpare() {
    return accepted < options.maxAcceptedConnections / 2
        && !device.completions.receiveSlots.isHalfTaken();
  }

  void countAccepted(int change) {
    accepted += change;
  }

  void drainCompletions() {
    try {
      if (!device.isClosed()) {
        device.completions.drain();
      }
    } catch (IOException e) {
      onDeviceFailure("failed (" + e.getMessage() + ")");
    }
  }

  @Override
  public boolean poll() {
    try {
      return !device.isClosed() && device.completions.poll() > 0;
    } catch (IOException e) {
      failDevice("failed (" + e.getMessage() + ")");
      return false;
    }
  }

  @Override
  public boolean isInFlight() {
    return !device.isClosed() && device.completions.sendSlots.anyTaken();
  }

  @Override
  public boolean prepareToSleep() {
    try {
      return device.isClosed() || device.completions.arm();
    } catch (IOException e) {
      failDevice("failed (" + e.getMessage() + ")");
      return false;
    }
  }

  @Override
  public void onReadable(int ready) throws IOException {
    if ((ready & COMPLETION_READY) != 0) {
      device.completions.takeEvent();
    }
    if ((ready & ASYNC_READY) != 0) {
      device.context.dispatchEvents();
    }
    if ((ready & CM_READY) != 0 && !device.channel.dispatch()) {
      device.context.markRemoved();
      failDevice("was removed");
    }
  }

  @Override
  public void tick() {
    // After a pause of the JVM, what has completed must not count as late.
    drainCompletions();
    device.channel.tick();
  }

  @Override
  public void finish() {
    abortAll(Reason.CLOSED, CLOSED);
    device.close();
  }

  private void failPort(int port) {
    if (device.isClosed()) {
      return;
    }
    try {
      // The event may be old: it waits in the shared context while no transport is open.
      if (NativeHelpers.queryPort(device.contextHandle(), port)[0] != 0) {
        return;
      }
    } catch (NativeCallException e) {
      LOG.debug("Taking the port for down: " + e.getMessage());
    }
    String message = "port " + port + " of " + device.name() + " went down";
    LOG.warn("port", "RDMA " + message + ". Check the cable and `ip link`.");
    drainCompletions();
    for (CmId id : device.channel.ids()) {
      if (id.isOnPort(port)) {
        LOG.guard(() -> id.tellOwner(owner -> owner.abort(Reason.UNREACHABLE, message)));
      }
    }
  }

  private void failDevice(String what) {
    if (device.isClosed()) {
      return;
    }
    String message =
        "The RDMA device %s %s. See the kernel log (dmesg), and restart once it is back"
            .formatted(device.name(), what);
    deviceFailure = message;
    LOG.warn("device", message);
    abortAll(Reason.LOCAL, message);
    loop.watch();
    device.domains.explainClosing(message);
    device.close();
  }

  private void abortAll(Reason reason, String message) {
    disconnected = true;
    for (CmId id : device.channel.ids()) {
      LOG.guard(() -> id.tellOwner(owner -> owner.abort(reason, message)));
    }
  }
}
