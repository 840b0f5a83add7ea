package io.rdmashuffle.simulation;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.AbstractConnection;
import io.rdmashuffle.transport.spi.Operation;
import io.rdmashuffle.transport.spi.Transport;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/**
 * One end of a simulated connection. A READ first spoils its targets, then lands in two parts, in
 * either order and at different times, and completes later still. Its writes go on until the queue
 * pair is destroyed, which can be well after it has failed.
 */
final class QueuePair extends AbstractConnection {
  private static final long TICK_NANOS = 500 * Clock.MILLIS;

  private final World world;
  private final Device device;

  private QueuePair remote;
  private Transport.DeviceDomain domain;
  private Runnable cancelTick = () -> {};
  private boolean ticksOften;
  private boolean working;
  private boolean destroyed;
  private long destroyAtNanos = -1;

  private QueuePair(Device device, Device peer, ConnectionHandler handler, boolean outgoing) {
    super(
        device,
        new Ends(device.host, device.address(), peer.address()),
        handler,
        outgoing,
        Limits.IDLE_TIMEOUT);
    this.world = device.world;
    this.device = device;

    device.queuePairs.add(this);
  }

  /** Opens both ends, and returns the one that connected. */
  static QueuePair join(
      Device from, ConnectionHandler handler, Device.Port port, Transport.Tenant tenant) {
    QueuePair near = new QueuePair(from, port.device(), handler, true);
    QueuePair far = new QueuePair(port.device(), from, tenant.handler(), false);
    far.domain = tenant.domain();
    near.remote = far;
    far.remote = near;
    far.open(0);
    near.open(port.acceptor().keyIndex());
    near.tickLater();
    return near;
  }

  int peerHost() {
    return remote.device.host;
  }

  @Override
  public int pathMtuBytes() {
    return device.mtuBytes;
  }

  @Override
  protected long nanoTime() {
    return world.clock.now();
  }

  @Override
  protected void execute(Runnable task) {
    world.clock.after(0, task);
  }

  @Override
  protected void pump() {
    while (startNext() != null) {
      if (!ticksOften) {
        tickLater();
      }
    }
    if (!working && isBusy()) {
      working = true;
      begin(oldestStarted());
    }
  }

  private void tickLater() {
    cancelTick.run();
    ticksOften = isBusy() || hasFailed();
    if (!destroyed && (ticksOften || outgoing)) {
      long pause = ticksOften ? TICK_NANOS : Limits.IDLE_TIMEOUT.toNanos() + 1;
      cancelTick =
          world.clock.after(
              pause,
              () -> {
                checkDeadlines();
                tickLater();
              });
    }
  }

  private void step(long nanos, Runnable next) {
    world.clock.after(
        nanos,
        () -> {
          if (!destroyed && !remote.destroyed && !device.unplugged && !remote.device.unplugged) {
            next.run();
          }
        });
  }

  private void begin(Operation operation) {
    long first = world.delay() + world.faults.extraNanos;
    if (operation.type == Operation.Type.SEND) {
      step(
          first,
          () -> {
            remote.deliver(ByteBuffer.wrap(operation.message));
            step(world.delay(), this::complete);
          });
      return;
    }
    world.require(operation.type == Operation.Type.READ, "the shuffle never WRITEs");
    device.readChains++;
    ReadChain chain = operation.ranges;
    for (int i = 0; i < chain.size(); i++) {
      chain.local(i).sharedBuffer().put(chain.localOffset(i), (byte) world.random.nextInt());
    }
    long cut = world.random.nextLong(chain.bytes()) & -8;
    boolean inOrder = world.random.nextBoolean();
    Runnable second =
        () -> {
          if (land(chain, inOrder ? cut : 0, inOrder ? chain.bytes() : cut)) {
            world.directoryReadRaced |= holdsOutdatedDirectory(chain);
            spoil(chain);
            step(world.delay(), this::complete);
          }
        };
    step(
        first + stallOf(chain),
        () -> {
          if (land(chain, inOrder ? 0 : cut, inOrder ? cut : chain.bytes())) {
            step(world.delay(), second);
          }
        });
  }

  private long stallOf(ReadChain chain) {
    Device.Mapping source = sourceOf(chain, 0);
    Faults faults = world.faults;
    boolean paged = source != null && source.pagedFile() != null;
    return paged && world.happens(faults.stalled) && faults.stallsLeft-- > 0
        ? world.random.nextLong(faults.stallNanos / 2, faults.stallNanos)
        : 0;
  }

  /** Copies these of a chain's bytes, unless the owner's device refuses a key or an address. */
  private boolean land(ReadChain chain, long from, long to) {
    long start = 0;
    for (int i = 0; i < chain.size(); start += chain.length(i++)) {
      int skip = (int) Math.max(0, from - start);
      int length = (int) Math.min(chain.length(i), to - start) - skip;
      if (length <= 0) {
        continue;
      }
      Device.Mapping source = sourceOf(chain, i);
      long at = source == null ? -1 : chain.remote(i).address() - source.iova();
      at += source == null ? 0 : chain.remoteOffset(i);
      if (at < 0
          || at + chain.length(i) > source.memory().length()
          || !copy(
              source,
              (int) at,
              skip,
              length,
              chain.local(i).sharedBuffer(),
              chain.localOffset(i))) {
        remote.device.refusedKeys++;
        fail(Reason.REMOTE_ACCESS, "the peer refused a key", null);
        return false;
      }
    }
    return true;
  }

  private boolean copy(
      Device.Mapping source, int start, int skip, int length, ByteBuffer target, int targetOffset) {
    if (source.pagedFile() != null) {
      return new PagedFile(world, source, pathMtuBytes())
          .copy(start, skip, length, target, targetOffset);
    }
    target.put(targetOffset + skip, source.memory().buffer(), start + skip, length);
    return true;
  }

  private Device.Mapping sourceOf(ReadChain chain, int index) {
    Device.Mapping source = remote.device.mappings.get(rkeyOf(chain.remote(index)));
    return source == null || source.access() == Access.LOCAL || source.domain() != remote.domain
        ? null
        : source;
  }

  private boolean isDirectory(Device.Mapping source) {
    return source != null && !source.memory().isFile() && !device.isWindow(source);
  }

  /** Call as a READ's second part lands: its owner may have written behind the first. */
  private boolean holdsOutdatedDirectory(ReadChain chain) {
    return IntStream.range(0, chain.size()).anyMatch(i -> holdsOutdatedDirectory(chain, i));
  }

  private boolean holdsOutdatedDirectory(ReadChain chain, int i) {
    Device.Mapping source = sourceOf(chain, i);
    if (!isDirectory(source)) {
      return false;
    }
    // Since this range landed, its key may have been reissued for another region.
    if (chain.remote(i).address() != source.iova()) {
      return false;
    }
    int at = (int) chain.remoteOffset(i);
    ByteBuffer landed = chain.local(i).sharedBuffer().slice(chain.localOffset(i), chain.length(i));
    return !landed.equals(source.memory().buffer().slice(at, chain.length(i)));
  }

  private void spoil(ReadChain chain) {
    int index = world.random.nextInt(chain.size());
    ByteBuffer target = chain.local(index).sharedBuffer();
    int start = chain.localOffset(index);
    int length = chain.length(index);
    if (world.happens(world.faults.flipped)) {
      int at = start + world.random.nextInt(length);
      target.put(at, (byte) (target.get(at) ^ (1 << world.random.nextInt(8))));
    }
    if (isDirectory(sourceOf(chain, index)) && world.happens(world.faults.torn)) {
      // Tiles are mostly empty, so one word in eight is taken.
      for (int word = world.random.nextInt(8); word < length / 8; word += 9) {
        target.putLong(start + 8 * word, 0);
      }
    }
  }

  private void complete() {
    if (hasFailed() || world.happens(world.faults.lost)) {
      return;
    }
    if (world.happens(world.faults.broken)) {
      fail(Reason.DISCONNECTED, "the simulated link broke", null);
      return;
    }
    working = false;
    completeOldest();
    if (!hasFailed()) {
      pump();
    }
  }

  /** Ends this side at once, as its endpoint closes. */
  void destroy() {
    fail(Reason.CLOSED, "the endpoint closed", null);
    if (!destroyed) {
      checkDeadlines();
    }
  }

  @Override
  protected void tearDown() {
    if (destroyAtNanos < 0) {
      destroyAtNanos = nanoTime() + (world.happens(8 * world.faults.late) ? 2 * TICK_NANOS : 0);
    }
    destroyed = nanoTime() >= destroyAtNanos || device.isClosed();
    tickLater();
    if (destroyed) {
      device.queuePairs.remove(this);
      boolean unheard = device.unplugged || world.happens(8 * world.faults.lost);
      world.clock.after(
          unheard ? 60 * Clock.SECONDS : world.delay(),
          () -> remote.fail(Reason.DISCONNECTED, "the peer disconnected", null));
    }
  }

  @Override
  protected boolean isTornDown() {
    return destroyed;
  }
}
