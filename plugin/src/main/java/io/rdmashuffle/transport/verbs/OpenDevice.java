package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.impl.NatIbvContext;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.spi.EndpointConfig;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.concurrent.Executor;

/** What one transport holds on its device. Only limits and domains are for other threads. */
final class OpenDevice implements AutoCloseable {
  private static final Log LOG = Log.of(OpenDevice.class);

  /** Less than any use needs, and more than the 64 KiB that older systems allow by default. */
  private static final int LEAST_PINNABLE_BYTES = 256 << 10;

  private static final int LARGEST_PAGE_BYTES = 64 << 10;

  private final NativeResources resources = new NativeResources();
  private final DeviceInventory.Device limits;
  private final EndpointConfig options;
  private final int maxMessageBytes;

  /** What the device claims. */
  final boolean pagesOnDemand;

  final SetupThread setup;
  final EventChannel channel;
  final SharedContext context;
  final ProtectionDomains domains;
  final CompletionQueue completions;
  private boolean closed;

  OpenDevice(
      DeviceInventory.Device limits,
      Link link,
      EndpointConfig options,
      SharedContext.Member member,
      Executor deviceThread)
      throws IOException {
    this.limits = limits;
    this.options = options;
    setup = new SetupThread(limits.name(), deviceThread);
    maxMessageBytes =
        limits.ports().stream()
            .mapToInt(DeviceInventory.Port::maxMessageBytes)
            .filter(bytes -> bytes > 0)
            .min()
            .orElse(Integer.MAX_VALUE);
    try {
      channel = resources.add(new EventChannel(), EventChannel::close);
      // While this id is bound, librdmacm keeps the context, and tells us of the device's removal.
      CmId anchor = resources.add(channel.createId(), CmId::close);
      anchor.bind(link.ip(), 0);
      if (anchor.context() == 0 || !NativeHelpers.deviceName(anchor.context()).equals(name())) {
        throw new IOException(link + " has just moved to another device. Try again.");
      }
      context =
          resources.add(SharedContext.join(anchor.context(), member), each -> each.leave(member));
      pagesOnDemand = NativeHelpers.pagesOnDemand(context.handle);
      // Owners whose queue pair cannot be destroyed give up once no region is left.
      resources.add(channel, EventChannel::tick);
      IbvContext verbs = new NatIbvContext(context.handle, null);
      domains =
          resources.add(
              new ProtectionDomains(verbs, options.relaxedOrdering), ProtectionDomains::close);
      requirePinnableMemory();
      int vectors = NativeHelpers.completionVectors(context.handle);
      completions =
          resources.add(
              new CompletionQueue(verbs, limits.maxCqe(), vectors), CompletionQueue::close);
    } catch (IOException | RuntimeException | Error e) {
      resources.close();
      throw e;
    }
  }

  /** By trying, since a privileged process is exempt from its limit. */
  private void requirePinnableMemory() throws IOException {
    Memory probe = Memory.allocate(LEAST_PINNABLE_BYTES);
    try {
      domains.outgoing.registerPrivate(probe).close();
    } catch (NativeCallException e) {
      throw new IOException(
          "%s cannot pin even %s KiB: %s"
              .formatted(name(), LEAST_PINNABLE_BYTES >> 10, e.getMessage()),
          e);
    } finally {
      probe.close();
    }
  }

  String name() {
    return limits.name();
  }

  int queueDepth() {
    return Math.min(options.queueDepth, limits.maxQpWr());
  }

  /** What we ask for. The peer's answer may lower it, and rdma_cm then applies that. */
  int initiatorDepth() {
    return Math.min(options.readDepth, limits.maxInitiatorDepth());
  }

  int responderResources() {
    return Math.min(options.readDepth, limits.maxResponderResources());
  }

  /** Whole pages, so that a READ that is cut goes on at the same place in a page. */
  int maxMessageBytes() {
    return maxMessageBytes < LARGEST_PAGE_BYTES
        ? maxMessageBytes
        : maxMessageBytes & -LARGEST_PAGE_BYTES;
  }

  /** Each connection takes a region for its messages. */
  int maxRegions() {
    return limits.maxMr() - Math.min(limits.maxMr() / 2, options.maxAcceptedConnections);
  }

  long contextHandle() {
    return context.handle;
  }

  boolean isClosed() {
    return closed;
  }

  /** Call after aborting every id's owner. Closing twice is harmless. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    boolean idle = setup.close();
    // One more try for such owners, since a queue pair holds its domain and completion queue.
    channel.tick();
    closed = true;
    if (idle) {
      resources.close();
    } else {
      LOG.warn("stuck", "The driver of " + name() + " is stuck, so the device stays open");
    }
  }
}
