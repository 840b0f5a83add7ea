package io.rdmashuffle.transport;

import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.transport.spi.Transport.DeviceDomain;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * A set of an endpoint's regions, with a protection domain of its own on each device. Only the
 * connections that a listener has admitted to it can reach them, whatever keys others guess.
 * Thread-safe, and its calls may block.
 */
@Internal
public final class Domain implements AutoCloseable {
  private static final Log LOG = Log.of(Domain.class);

  /**
   * An iova keeps its address's offset in any page that a region could span. Some drivers merge
   * adjacent pages into large ones by the address alone, and would then move the wrong bytes.
   */
  private static final long IOVA_ALIGNMENT = 1 << 30;

  /** What all domains of an endpoint have in common. */
  static final class Shared {
    private final List<Transport> transports;
    private final Set<Domain> domains = ConcurrentHashMap.newKeySet();

    /** Above every paged region, whose iova is its address. */
    private final AtomicLong nextIova = new AtomicLong(Memory.PAGED_ADDRESSES_END);

    private boolean stopped;

    Shared(List<Transport> transports) {
      this.transports = transports;
    }

    synchronized Domain newDomain() throws IOException {
      if (stopped) {
        throw closed();
      }
      Domain domain = new Domain(this);
      domains.add(domain);
      return domain;
    }

    /** Waits for the registrations under way. Returns false if it has been called before. */
    synchronized boolean stopRegistering() {
      boolean first = !stopped;
      stopped = true;
      domains.forEach(Domain::stopRegistering);
      return first;
    }

    void closeDomains() {
      List.copyOf(domains).forEach(Domain::close);
    }
  }

  /** One for each transport, in their order. */
  final List<DeviceDomain> onDevices = new ArrayList<>();

  final List<Transport> transports;
  private final Shared shared;
  private final Set<Region> regions = ConcurrentHashMap.newKeySet();

  /** Shared by registrations, so that closing waits for them and misses none. */
  private final ReadWriteLock lifecycle = new ReentrantReadWriteLock();

  private boolean stopped;

  private volatile boolean pinsOnlyWritableFiles;

  private Domain(Shared shared) throws IOException {
    this.shared = shared;
    this.transports = shared.transports;
    try {
      for (Transport transport : transports) {
        onDevices.add(transport.newDomain());
      }
    } catch (IOException | RuntimeException e) {
      onDevices.forEach(DeviceDomain::close);
      throw e;
    }
  }

  /** See {@link Endpoint#allocate}. */
  public Region allocate(int length, Access access) throws IOException {
    return register(Memory.allocate(checked(length, Region.MAX_BYTES)), access);
  }

  /** See {@link Endpoint#register}. */
  public Region register(ByteBuffer buffer, Access access) throws IOException {
    if (!buffer.isDirect() || (buffer.isReadOnly() && access != Access.REMOTE_READ)) {
      throw new IllegalArgumentException("Use a writable buffer from ByteBuffer.allocateDirect");
    }
    checked(buffer.remaining(), Region.MAX_BYTES);
    return register(Memory.borrow(buffer.slice()), access);
  }

  /**
   * See {@link Endpoint#registerFile}.
   *
   * @param descriptors with these, tcp opens the file on demand, so READs may fail once it is
   *     deleted or replaced
   */
  public Region registerFile(
      Path file, long offset, int length, @Nullable DescriptorCache descriptors)
      throws IOException {
    checked(length, Region.MAX_BYTES);
    if (!pinsOnlyWritableFiles) {
      MapMode mode = has(Kind.VERBS) ? MapMode.READ_ONLY : null;
      try {
        return register(
            Memory.ofFile(file, offset, length, mode, has(Kind.TCP), descriptors),
            Access.REMOTE_READ);
      } catch (Transport.UnpinnableException readOnlyRefused) {
        // Before Linux 6.2 every pin is for writing. From 6.5 such a pin of a file is refused.
      }
    }
    FileAccess access = FileAccess.of(descriptors);
    FileTime committed = access.open(file, Files::getLastModifiedTime);
    if (descriptors != null) {
      // Only a file's owner may set its time, and a map output is of no use with another.
      access.open(file, opened -> Files.setLastModifiedTime(opened, committed));
    }
    try {
      Region region =
          register(
              Memory.ofFile(file, offset, length, MapMode.READ_WRITE, has(Kind.TCP), descriptors),
              Access.REMOTE_READ);
      pinsOnlyWritableFiles = true;
      return region;
    } finally {
      restoreTime(file, committed, access);
    }
  }

  /** A pin for writing moves the file's time, by which readers tell one commit from the next. */
  private static void restoreTime(Path file, FileTime time, FileAccess access) {
    try {
      access.open(file, opened -> Files.setLastModifiedTime(opened, time));
    } catch (IOException deletedOrAnothers) {
      LOG.debug("The time of a pinned file stays changed: " + deletedOrAnothers);
    }
  }

  /** Whether the kernel has refused to pin a read-only mapping, and has pinned a writable one. */
  public boolean pinsOnlyWritableFiles() {
    return pinsOnlyWritableFiles;
  }

  /**
   * Registers part of a file without pinning it: the kernel may reclaim its pages, and a READ
   * brings them back. Use it only as {@link Endpoint#testPaging} allows. The remote address has the
   * offset's place in its page. Otherwise it is like {@link #registerFile}.
   *
   * @throws IOException also when this process has used up the addresses for such regions
   * @throws IllegalArgumentException unless the length is from 1 to {@link Region#MAX_PAGED_BYTES}
   */
  public Region registerPagedFile(
      Path file, long offset, int length, @Nullable DescriptorCache descriptors)
      throws IOException {
    checked(length, Region.MAX_PAGED_BYTES);
    Transport mapper =
        transports.stream().filter(t -> t.kind() == Kind.VERBS).findAny().orElse(transports.get(0));
    return register(
        Memory.ofPagedFile(file, offset, length, mapper, has(Kind.TCP), descriptors),
        Access.REMOTE_READ);
  }

  public DeviceDomain onDevice(int keyIndex) {
    return onDevices.get(keyIndex);
  }

  private boolean has(Kind kind) {
    return transports.stream().anyMatch(transport -> transport.kind() == kind);
  }

  private Region register(Memory memory, Access access) throws IOException {
    lifecycle.readLock().lock();
    try {
      long iova = memory.pagedAddress().orElseGet(() -> newIova(memory));
      if (stopped || iova < 0) {
        memory.close();
        throw stopped
            ? closed()
            : new IOException("This process has used all addresses for regions. Restart it.");
      }
      Region region = new Region(this, memory, iova, access);
      regions.add(region);
      return region;
    } finally {
      lifecycle.readLock().unlock();
    }
  }

  /** Negative once all are used, which takes some billions of regions. */
  private long newIova(Memory memory) {
    // Rounded up, with room for the offset in the first page and a gap behind.
    long span = (memory.length() / IOVA_ALIGNMENT + 3) * IOVA_ALIGNMENT;
    long end = shared.nextIova.updateAndGet(next -> next < 0 ? next : next + span);
    return end < 0 ? end : end - span + memory.offsetIn((int) IOVA_ALIGNMENT);
  }

  private void stopRegistering() {
    lifecycle.writeLock().lock();
    try {
      stopped = true;
    } finally {
      lifecycle.writeLock().unlock();
    }
  }

  /** Closes its regions. Twice is harmless. */
  @Override
  public void close() {
    stopRegistering();
    List.copyOf(regions).forEach(Region::close);
    if (shared.domains.remove(this)) {
      onDevices.forEach(DeviceDomain::close);
    }
  }

  void forget(Region region) {
    regions.remove(region);
  }

  private static IOException closed() {
    return new IOException("The endpoint is closed");
  }

  private static int checked(int length, int most) {
    if (length <= 0 || length > most) {
      throw new IllegalArgumentException(
          "A region has 1 to %s bytes, not %s. Register more as several regions."
              .formatted(most, length));
    }
    return length;
  }
}
