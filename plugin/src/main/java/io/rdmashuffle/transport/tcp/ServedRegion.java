package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.spi.Memory;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.util.concurrent.locks.StampedLock;

/**
 * Memory that peers can reach. Each access holds a shared lock for one copy or system call, and
 * never waits for a peer, so {@link #revoke} is prompt and nothing follows it. Thread-safe.
 */
final class ServedRegion {
  /** The region is no longer registered. */
  static final class RevokedException extends IOException {}

  private final Memory memory;
  private final long iova;
  private final Access access;
  private final StampedLock lock = new StampedLock();
  private volatile boolean revoked;

  ServedRegion(Memory memory, long iova, Access access) {
    this.memory = memory;
    this.iova = iova;
    this.access = access;
  }

  boolean isWritable() {
    return access == Access.REMOTE_READ_WRITE;
  }

  /** For any address and any positive length. */
  boolean contains(long address, int length) {
    return address >= iova && address - iova <= memory.length() - length;
  }

  /** Appends exactly {@code length} bytes, or throws having appended any fewer. */
  void copyTo(ByteBuffer out, long address, int length) throws IOException {
    long stamp = enter();
    try {
      if (memory.isFile()) {
        readFile(out, memory.fileOffset() + offsetOf(address), length);
      } else {
        out.put(out.position(), memory.buffer(), offsetOf(address), length);
        out.position(out.position() + length);
      }
    } finally {
      lock.unlockRead(stamp);
    }
  }

  private void readFile(ByteBuffer out, long position, int length) throws IOException {
    FileChannel file = memory.file().acquire();
    int limit = out.limit();
    out.limit(out.position() + length);
    try {
      while (out.hasRemaining()) {
        if (file.read(out, position + length - out.remaining()) < 0) {
          throw truncated();
        }
      }
    } finally {
      out.limit(limit);
      memory.file().release();
    }
  }

  /** Gives the socket as much as it takes now, with no copy of ours, and returns how much. */
  int sendTo(WritableByteChannel socket, long address, int length) throws IOException {
    long stamp = enter();
    try {
      if (!memory.isFile()) {
        return socket.write(memory.buffer().slice(offsetOf(address), length));
      }
      return sendFile(socket, memory.fileOffset() + offsetOf(address), length);
    } finally {
      lock.unlockRead(stamp);
    }
  }

  private int sendFile(WritableByteChannel socket, long position, int length) throws IOException {
    FileChannel file = memory.file().acquire();
    try {
      long sent = file.transferTo(position, length, socket);
      // The end of the file looks just like a full socket.
      if (sent == 0 && file.size() < position + length) {
        throw truncated();
      }
      return (int) sent;
    } finally {
      memory.file().release();
    }
  }

  void copyFrom(ByteBuffer source, int index, long address, int length) throws RevokedException {
    long stamp = enter();
    try {
      memory.buffer().put(offsetOf(address), source, index, length);
    } finally {
      lock.unlockRead(stamp);
    }
  }

  void revoke() {
    revoked = true;
    lock.unlockWrite(lock.writeLock());
  }

  private long enter() throws RevokedException {
    long stamp = lock.readLock();
    if (revoked) {
      lock.unlockRead(stamp);
      throw new RevokedException();
    }
    return stamp;
  }

  private int offsetOf(long address) {
    return (int) (address - iova);
  }

  private static EOFException truncated() {
    return new EOFException("the file is shorter than when it was registered");
  }
}
