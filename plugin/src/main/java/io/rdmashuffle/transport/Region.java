package io.rdmashuffle.transport;

import io.rdmashuffle.transport.spi.Memory;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.transport.spi.Transport.Registration;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Memory, or part of a file, that is registered with every device of an endpoint. Thread-safe. */
public final class Region implements AutoCloseable {
  /** The longest region. Some devices refuse more. */
  public static final int MAX_BYTES = 1000 << 20;

  /** The longest region that is not pinned. Older mlx5 adapters refuse 256 MiB. */
  @Internal public static final int MAX_PAGED_BYTES = 255 << 20;

  private final Domain domain;
  private final Memory memory;
  private final Access access;
  private final long iova;

  private final List<Registration> registrations = new ArrayList<>();
  private final AtomicBoolean closed = new AtomicBoolean();

  /** One for being open, and one for each operation in flight. */
  private final AtomicInteger references = new AtomicInteger(1);

  /** Takes the memory over, also when it fails. */
  Region(Domain domain, Memory memory, long iova, Access access) throws IOException {
    this.domain = domain;
    this.memory = memory;
    this.iova = iova;
    this.access = access;
    try {
      for (Transport.DeviceDomain onDevice : domain.onDevices) {
        registrations.add(onDevice.register(memory, iova, access));
      }
    } catch (IOException | RuntimeException e) {
      free();
      throw e;
    }
  }

  /** The length in bytes. */
  public int length() {
    return memory.length();
  }

  /** What the region was registered for. */
  public Access access() {
    return access;
  }

  /**
   * A new view of all the bytes. For a region from {@link Endpoint#allocate}, touching any view
   * after {@link #close} can crash the JVM.
   *
   * @throws IllegalStateException if the region is closed or is a file
   */
  public ByteBuffer buffer() {
    if (closed.get() || memory.isFile()) {
      throw new IllegalStateException("Only an open region of memory has a buffer");
    }
    return memory.buffer().duplicate();
  }

  /**
   * What a peer needs to reach this region.
   *
   * @throws IllegalStateException if it is {@link Access#LOCAL}
   */
  public RemoteRegion remote() {
    if (access == Access.LOCAL) {
      throw new IllegalStateException("No peer can reach a region registered as Access.LOCAL");
    }
    int[] rkeys = registrations.stream().mapToInt(Registration::rkey).toArray();
    return new RemoteRegion(iova, length(), rkeys);
  }

  /**
   * Deregisters. Once this returns, no peer's operation can touch the memory and succeed. This
   * side's operations in flight run on, and the memory is freed after them. It may block for the
   * device, so keep it off transport threads. Closing twice is harmless.
   */
  @Override
  public synchronized void close() {
    // A second caller waits for the first, and so does the endpoint before it closes the devices.
    if (closed.compareAndSet(false, true)) {
      release();
      domain.forget(this);
    }
  }

  @Internal
  public long iova() {
    return iova;
  }

  /** The whole buffer, shared: use absolute calls, and only while the region is retained. */
  @Internal
  public ByteBuffer sharedBuffer() {
    return memory.buffer();
  }

  @Internal
  public int lkey(Transport transport) {
    return registrations.get(domain.transports.indexOf(transport)).lkey();
  }

  /** Keeps the region registered and its memory in place until {@link #release}. */
  @Internal
  public void retainFor(Transport transport) {
    if (!domain.transports.contains(transport)) {
      throw new IllegalArgumentException("The region belongs to another endpoint");
    }
    if (closed.get() || references.getAndUpdate(n -> n == 0 ? 0 : n + 1) == 0) {
      throw new IllegalStateException("The region is closed");
    }
  }

  @Internal
  public void release() {
    if (references.decrementAndGet() == 0) {
      free();
    }
  }

  /** In this order, or a peer could READ whatever is mapped at that address next. */
  private void free() {
    registrations.forEach(Registration::close);
    memory.close();
  }
}
