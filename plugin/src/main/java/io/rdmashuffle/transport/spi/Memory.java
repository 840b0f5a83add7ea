package io.rdmashuffle.transport.spi;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.files.ReopenableFile;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.util.DirectBuffers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The bytes behind a region: a direct buffer, or part of a file. Thread-safe until closed. */
public final class Memory {
  /** Every {@link Placement} lies below this address. Linux puts its own mappings above it. */
  public static final long PAGED_ADDRESSES_END = 0x7000_0000_0000L;

  private static final int PAGE_BYTES = HostLimits.ofThisProcess().pageBytes();
  private static final Set<Memory> ABANDONED = ConcurrentHashMap.newKeySet();

  /** A mapping that only devices touch, so that a truncated file cannot fault the JVM. */
  public record Placement(long address, Runnable unmap) {}

  private final int length;

  // Set by the factories, and constant afterwards.
  private @Nullable ByteBuffer buffer;
  private Runnable free = () -> {};
  private OptionalLong pagedAddress = OptionalLong.empty();
  private boolean paged;
  private @Nullable ReopenableFile<FileChannel> file;

  /** Whether this object itself keeps the file open. */
  private boolean holdsFile;

  /** Negative unless this is a file. */
  private long fileOffset = -1;

  private Memory(int length) {
    this.length = length;
  }

  public static int pageBytes() {
    return PAGE_BYTES;
  }

  /** From a page's edge, so that no page is pinned in vain and no transfer splits a cache line. */
  public static Memory allocate(int length) throws IOException {
    ByteBuffer whole = DirectBuffers.allocate(length + PAGE_BYTES - 1);
    Memory memory = borrow(DirectBuffers.fromPageEdge(whole, PAGE_BYTES));
    memory.free = () -> DirectBuffers.free(whole);
    return memory;
  }

  public static Memory borrow(ByteBuffer direct) {
    Memory memory = new Memory(direct.capacity());
    memory.buffer = direct;
    return memory;
  }

  /**
   * Part of a file: mapped for devices, unless the mode is null, and readable by sockets if they
   * are wanted.
   *
   * @param descriptors lets sockets open the file on demand. With null it stays open, and so may be
   *     deleted.
   */
  public static Memory ofFile(
      Path path,
      long offset,
      int length,
      @Nullable MapMode mode,
      boolean forSockets,
      @Nullable DescriptorCache descriptors)
      throws IOException {
    FileIdentity identity = identityOf(path, offset, length);
    Memory memory = new Memory(length);
    if (mode != null) {
      memory.map(path, mode, offset, descriptors);
    }
    return memory.attach(path, identity, offset, forSockets, descriptors);
  }

  /** The same for devices that page on demand, mapped where {@code mapper} needs it. */
  public static Memory ofPagedFile(
      Path path,
      long offset,
      int length,
      Transport mapper,
      boolean forSockets,
      @Nullable DescriptorCache descriptors)
      throws IOException {
    FileIdentity identity = identityOf(path, offset, length);
    Memory memory = new Memory(length);
    memory.paged = true;
    Placement placement =
        FileAccess.of(descriptors)
            .open(path, opened -> mapper.placeForPaging(opened, offset, length))
            .orElse(null);
    if (placement != null) {
      memory.pagedAddress = OptionalLong.of(placement.address);
      memory.free = placement.unmap;
    } else if (mapper.kind() == Kind.VERBS) {
      memory.map(path, MapMode.READ_ONLY, offset, descriptors);
    }
    return memory.attach(path, identity, offset, forSockets, descriptors);
  }

  private static FileIdentity identityOf(Path path, long offset, int length) throws IOException {
    FileIdentity identity = FileIdentity.of(path);
    if (offset < 0 || offset > identity.size() - length) {
      throw new IOException(
          "%s has %s bytes, so not %s at offset %s"
              .formatted(path, identity.size(), length, offset));
    }
    return identity;
  }

  private void map(Path path, MapMode mode, long offset, @Nullable DescriptorCache descriptors)
      throws IOException {
    Set<StandardOpenOption> how = mode == MapMode.READ_WRITE ? Set.of(READ, WRITE) : Set.of(READ);
    try (FileChannel channel =
        FileAccess.of(descriptors).open(path, opened -> FileChannel.open(opened, how))) {
      ByteBuffer mapping = channel.map(mode, offset, length);
      buffer = mapping;
      free = () -> DirectBuffers.free(mapping);
    }
  }

  private Memory attach(
      Path path,
      FileIdentity identity,
      long offset,
      boolean forSockets,
      @Nullable DescriptorCache descriptors)
      throws IOException {
    file = new ReopenableFile<>(descriptors, path, identity, FileChannel::open);
    fileOffset = offset;
    if (forSockets && descriptors == null) {
      try {
        file.acquire();
        holdsFile = true;
      } catch (IOException e) {
        close();
        throw e;
      }
    }
    return this;
  }

  public int length() {
    return length;
  }

  public boolean isFile() {
    return fileOffset >= 0;
  }

  /** Whether devices must register it without pinning. */
  public boolean isPaged() {
    return paged;
  }

  /** The address of its {@link Placement}, if it has one. No other iova may be used for it. */
  public OptionalLong pagedAddress() {
    return pagedAddress;
  }

  /** The buffer or the mapping. It is shared, so use absolute calls. */
  public ByteBuffer buffer() {
    if (buffer == null) {
      throw new IllegalStateException("The file is not mapped");
    }
    return buffer;
  }

  /**
   * The file. It is shared, so use positional calls, and never from a thread that is interrupted.
   */
  public ReopenableFile<FileChannel> file() {
    if (file == null) {
      throw new IllegalStateException("This is no file");
    }
    return file;
  }

  public long fileOffset() {
    return fileOffset;
  }

  /** The first byte's address modulo a power of two, or 0 if it has no address. */
  public int offsetIn(int unit) {
    return buffer == null ? 0 : buffer.alignmentOffset(0, unit);
  }

  /** Keeps the bytes in place for good, because a device would not let go of them. */
  public void abandon() {
    ABANDONED.add(this);
  }

  /** Frees at once what this object allocated, mapped or opened. Called once. */
  public void close() {
    if (!ABANDONED.contains(this)) {
      free.run();
    }
    if (file != null) {
      file.close();
      if (holdsFile) {
        file.release();
      }
    }
  }
}
