package io.rdmashuffle.transport.spi;

import io.rdmashuffle.util.DescriptorCache;
import io.rdmashuffle.util.DirectBuffers;
import io.rdmashuffle.util.FileIdentity;
import io.rdmashuffle.util.ReopenableFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The bytes behind a region: a direct buffer, or part of a file. Thread-safe until closed. */
public final class Memory {

  private static final Set<Memory> ABANDONED = ConcurrentHashMap.newKeySet();

  private final int length;
  private final @Nullable ByteBuffer buffer;
  private final boolean ownsBuffer;
  private final @Nullable ReopenableFile<FileChannel> file;

  /** Whether this object itself keeps the file open. */
  private boolean holdsFile;

  /** Negative unless this is a file. */
  private final long fileOffset;

  private Memory(
      int length,
      @Nullable ByteBuffer buffer,
      boolean ownsBuffer,
      @Nullable ReopenableFile<FileChannel> file,
      long fileOffset) {
    this.length = length;
    this.buffer = buffer;
    this.ownsBuffer = ownsBuffer;
    this.file = file;
    this.fileOffset = fileOffset;
  }

  public static Memory allocate(int length) throws IOException {
    return new Memory(length, DirectBuffers.allocate(length), true, null, -1);
  }

  public static Memory borrow(ByteBuffer direct) {
    return new Memory(direct.capacity(), direct, false, null, -1);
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
    FileIdentity identity = FileIdentity.of(path);
    if (offset < 0 || offset > identity.size() - length) {
      throw new IOException(
          "%s has %s bytes, so not %s at offset %s"
              .formatted(path, identity.size(), length, offset));
    }
    ByteBuffer mapping = mode == null ? null : map(path, mode, offset, length);
    // Before Linux 6.2 pinning a mapping counts as writing the file.
    FileIdentity expected = mapping == null ? identity : identity.atAnyTime();
    Memory memory =
        new Memory(
            length,
            mapping,
            true,
            new ReopenableFile<>(descriptors, path, expected, FileChannel::open),
            offset);
    if (forSockets && descriptors == null) {
      try {
        memory.file().acquire();
        memory.holdsFile = true;
      } catch (IOException e) {
        memory.close();
        throw e;
      }
    }
    return memory;
  }

  private static ByteBuffer map(Path path, MapMode mode, long offset, int length)
      throws IOException {
    try (FileChannel channel =
        mode == MapMode.READ_WRITE
            ? FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)
            : FileChannel.open(path)) {
      return channel.map(mode, offset, length);
    }
  }

  public int length() {
    return length;
  }

  public boolean isFile() {
    return fileOffset >= 0;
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
    if (buffer != null && ownsBuffer && !ABANDONED.contains(this)) {
      DirectBuffers.free(buffer);
    }
    if (file != null) {
      file.close();
      if (holdsFile) {
        file.release();
      }
    }
  }
}
