package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.RdmaVerbs;
import com.ibm.disni.verbs.impl.NatIbvMr;
import com.ibm.disni.verbs.impl.NatIbvPd;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * A device's protection domains and their memory regions. Thread-safe, and registrations do not
 * wait for each other.
 *
 * <p>The <em>outgoing</em> domain holds our own buffers and the queue pairs that we connected. Each
 * other one holds what some peers may reach, and the queue pairs that those peers connected.
 */
final class ProtectionDomains implements AutoCloseable {
  private static final Log LOG = Log.of(ProtectionDomains.class);
  private static final int ON_DEMAND = 1 << 6;

  /**
   * Lets PCIe reorder a transfer's writes, without which some hosts stay below line rate. A
   * completion still follows its data. Kernels and drivers that lack it ignore it. Up to ConnectX-6
   * it makes a registration a firmware command, so by default only the targets of READs have it,
   * which are registered once.
   */
  private static final int RELAXED_ORDERING = 1 << 20;

  private final RdmaVerbs verbs = RdmaVerbs.open();
  private final IbvContext context;
  private final int orderingOfSources;
  private final Set<Domain> domains = ConcurrentHashMap.newKeySet();

  /** Shared by whoever uses a domain, and taken alone to free them all. */
  private final ReadWriteLock lifecycle = new ReentrantReadWriteLock();

  final Domain outgoing;
  private boolean closed;
  private volatile String whyClosed = "The RDMA device is closed";

  ProtectionDomains(IbvContext context, boolean relaxesSources) throws IOException {
    this.context = context;
    orderingOfSources = relaxesSources ? RELAXED_ORDERING : 0;
    outgoing = newDomain();
  }

  Domain newDomain() throws IOException {
    lifecycle.readLock().lock();
    try {
      requireOpen();
      Domain domain = new Domain(verbs.allocPd(context));
      domains.add(domain);
      return domain;
    } finally {
      lifecycle.readLock().unlock();
    }
  }

  /** What later calls are to say. */
  void explainClosing(String why) {
    whyClosed = why;
  }

  private void requireOpen() throws TransportException {
    if (closed) {
      throw new TransportException(Reason.LOCAL, whyClosed);
    }
  }

  /** Deregisters what is left, too. */
  @Override
  public void close() {
    lifecycle.writeLock().lock();
    try {
      closed = true;
      for (Domain domain : domains) {
        domain.regions.keySet().forEach(domain::deregister);
        domain.free();
      }
    } finally {
      lifecycle.writeLock().unlock();
    }
  }

  /**
   * The kernel would take a file's pinned pages for cache: it would try to reclaim them over and
   * over, allow dirty pages for them, and count them as available. Call it after the pin, since
   * locking passes over large folios that are not mapped yet.
   */
  private static void lock(long address, int length) {
    try {
      NativeHelpers.lockPages(address, length);
    } catch (NativeCallException e) {
      LOG.warn(
          "mlock",
          "The kernel will count some pinned files as available memory. " + e.getMessage());
    }
  }

  /** One of them. */
  final class Domain implements Transport.DeviceDomain {
    final IbvPd pd;
    private final Map<IbvMr, Memory> regions = new ConcurrentHashMap<>();

    /** One for being open, and one for each region. */
    private final AtomicInteger references = new AtomicInteger(1);

    private Domain(IbvPd pd) {
      this.pd = pd;
    }

    @Override
    public Transport.Registration register(Memory memory, long iova, Access access)
        throws IOException {
      int flags =
          switch (access) {
            case LOCAL -> IbvMr.IBV_ACCESS_LOCAL_WRITE | RELAXED_ORDERING;
            case REMOTE_READ -> IbvMr.IBV_ACCESS_REMOTE_READ | orderingOfSources;
            // The owner sees no completion for a WRITE, so these stay in order.
            case REMOTE_READ_WRITE ->
                IbvMr.IBV_ACCESS_LOCAL_WRITE
                    | IbvMr.IBV_ACCESS_REMOTE_READ
                    | IbvMr.IBV_ACCESS_REMOTE_WRITE;
          };
      Domain home = access == Access.LOCAL ? outgoing : this;
      if (memory.isPaged()) {
        // Soft-RoCE registers any other iova, and then crashes the kernel at the first READ.
        if (iova != memory.pagedAddress().orElseThrow()) {
          throw new IllegalArgumentException("A paged region's iova must be its address");
        }
        return home.register(memory, iova, iova, flags | ON_DEMAND);
      }
      long address = NativeHelpers.addressOf(memory.buffer());
      try {
        Transport.Registration pinned = home.register(memory, address, iova, flags);
        if (memory.isFile()) {
          lock(address, memory.length());
        }
        return pinned;
      } catch (NativeCallException e) {
        boolean unpinnable = memory.isFile() && e.errno() == NativeCallException.EFAULT;
        throw unpinnable ? new Transport.UnpinnableException(e) : e;
      }
    }

    /** Registers the memory at its own address, and for no peer to reach. */
    Transport.Registration registerPrivate(Memory memory) throws IOException {
      long address = NativeHelpers.addressOf(memory.buffer());
      return register(memory, address, address, IbvMr.IBV_ACCESS_LOCAL_WRITE);
    }

    private Transport.Registration register(Memory memory, long address, long iova, int flags)
        throws IOException {
      lifecycle.readLock().lock();
      try {
        requireOpen();
        if (references.getAndUpdate(n -> n == 0 ? 0 : n + 1) == 0) {
          throw new IOException("The protection domain is closed");
        }
        int[] keys = new int[2];
        int length = memory.length();
        long handle;
        try {
          handle =
              NativeHelpers.registerMemory(
                  ((NatIbvPd) pd).getObjId(), address, length, iova, flags, keys);
        } catch (IOException | RuntimeException e) {
          close();
          throw e;
        }
        IbvMr mr = new NatIbvMr(handle, context, address, length, flags, keys[0], keys[1], 0);
        regions.put(mr, memory);
        return new Transport.Registration(keys[0], keys[1], () -> deregister(mr));
      } finally {
        lifecycle.readLock().unlock();
      }
    }

    private void deregister(IbvMr mr) {
      lifecycle.readLock().lock();
      try {
        Memory memory = regions.remove(mr);
        if (memory == null) {
          return;
        }
        if (NativeResources.release(mr, each -> verbs.deregMr(each).execute().free())) {
          close();
        } else {
          memory.abandon();
        }
      } finally {
        lifecycle.readLock().unlock();
      }
    }

    /** Gives up one reference. */
    @Override
    public void close() {
      lifecycle.readLock().lock();
      try {
        if (references.decrementAndGet() == 0) {
          free();
        }
      } finally {
        lifecycle.readLock().unlock();
      }
    }

    private void free() {
      if (domains.remove(this)) {
        NativeResources.release(pd, verbs::deallocPd);
      }
    }
  }
}
