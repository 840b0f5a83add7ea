package io.rdmashuffle.transport.spi;

import io.rdmashuffle.util.DirectBuffers;
import io.rdmashuffle.util.Log;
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
  private static final Log LOG = Log.of(Memory.class);
  private static final Set<Memory> ABANDONED = ConcurrentHashMap.newKeySet();

  private final int length;
  private final @Nullable ByteBuffer buffer;
  private final boolean ownsBuffer;
  private final @Nullable FileChannel channel;

  /** Negative unless this is a file. */
  private final long fileOffset;

  private Memory(
      int length,
      @Nullable ByteBuffer buffer,
      boolean ownsBuffer,
      @Nullable FileChannel channel,
      long fileOffset) {
    this.length = length;
    this.buffer = buffer;
    this.ownsBuffer = ownsBuffer;
    this.channel = channel;
    this.fileOffset = fileOffset;
  }

  public static Memory allocate(int length) throws IOException {
    return new Memory(length, DirectBuffers.allocate(length), true, null, -1);
  }

  public static Memory borrow(ByteBuffer direct) {
    return new Memory(direct.capacity(), direct, false, null, -1);
  }

  /**
   * Part of a file: mapped for devices, unless the mode is null, or kept open for sockets, or both.
   */
  public static Memory ofFile(
      Path file, long offset, int length, @Nullable MapMode mode, boolean keepOpen)
      throws IOException {
    FileChannel channel =
        mode == MapMode.READ_WRITE
            ? FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)
            : FileChannel.open(file);
    boolean kept = false;
    try {
      if (offset < 0 || offset > channel.size() - length) {
        throw new IOException(
            "%s has %s bytes, so not %s at offset %s"
                .formatted(file, channel.size(), length, offset));
      }
      ByteBuffer mapping = mode == null ? null : channel.map(mode, offset, length);
      kept = keepOpen;
      return new Memory(length, mapping, true, keepOpen ? channel : null, offset);
    } finally {
      if (!kept) {
        channel.close();
      }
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
  public FileChannel channel() {
    if (channel == null) {
      throw new IllegalStateException("No file is open");
    }
    return channel;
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
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException e) {
      LOG.warn("close", "Cannot close a registered file: " + e);
    }
  }
}
