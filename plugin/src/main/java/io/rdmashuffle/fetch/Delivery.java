package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * Whole blocks of one peer, one after the other. Thread-safe: a task can end, and close this, while
 * another thread still reads. That thread then gets an error, never the buffer's next content.
 */
public final class Delivery implements Result, AutoCloseable {
  private final PeerId peer;
  private final List<Block> blocks;
  private final BlockPath path;
  private final @Nullable Kind kind;
  private final Payload payload;
  private final boolean spilled;
  private final long transferNanos;
  private final long bytes;
  private boolean closed;

  /** Blocks on this host. */
  public Delivery(PeerId peer, List<Block> blocks, Payload payload) {
    this(peer, blocks, BlockPath.LOCAL, null, payload, false, 0);
  }

  Delivery(
      PeerId peer,
      List<Block> blocks,
      BlockPath path,
      @Nullable Kind kind,
      Payload payload,
      boolean spilled,
      long transferNanos) {
    this.peer = peer;
    this.blocks = blocks;
    this.path = path;
    this.kind = kind;
    this.payload = payload;
    this.spilled = spilled;
    this.transferNanos = transferNanos;
    long sum = 0;
    for (Block block : blocks) {
      sum += block.length();
    }
    this.bytes = sum;
  }

  @Override
  public PeerId peer() {
    return peer;
  }

  @Override
  public List<Block> blocks() {
    return blocks;
  }

  public BlockPath path() {
    return path;
  }

  public long bytes() {
    return bytes;
  }

  /** Whether the blocks went through a temporary file. */
  public boolean isSpilled() {
    return spilled;
  }

  /** How long the blocks took to arrive. */
  public long transferNanos() {
    return transferNanos;
  }

  /** The block that holds the byte at this offset, or else the last one. */
  public Block blockAt(long offset) {
    long end = 0;
    for (Block block : blocks) {
      end += block.length();
      if (offset < end) {
        return block;
      }
    }
    return blocks.get(blocks.size() - 1);
  }

  /**
   * Compares each block that has a checksum with it, and counts the delivery if all is well.
   *
   * @param algorithm null to check nothing
   * @return the first block that differs
   */
  public synchronized @Nullable Block accept(
      @Nullable Supplier<Checksum> algorithm, FetchStats stats) throws IOException {
    Checksum checksum = algorithm == null ? null : algorithm.get();
    int checked = 0;
    long offset = 0;
    for (int i = 0; checksum != null && i < blocks.size(); i++) {
      Block block = blocks.get(i);
      if (block.extent.hasChecksum()) {
        checked++;
        if (sum(checksum, offset, block.length()) != block.extent.checksum()) {
          stats.add(FetchStats.Event.MISMATCHES, 1);
          return block;
        }
      }
      offset += block.length();
    }
    stats.add(FetchStats.Event.BLOCKS_CHECKED, checked);
    stats.add(FetchStats.Event.BLOCKS_UNCHECKED, blocks.size() - checked);
    stats.addDelivered(path, blocks.size(), bytes);
    if (kind != null) {
      stats.addCarried(kind, blocks.size(), bytes);
    }
    return null;
  }

  private int sum(Checksum checksum, long offset, long length) throws IOException {
    checksum.reset();
    for (long done = 0; done < length; ) {
      ByteBuffer some = bytesFrom(offset + done);
      int count = (int) Math.min(some.remaining(), length - done);
      checksum.update(some.limit(some.position() + count));
      done += count;
    }
    return (int) checksum.getValue();
  }

  /** A stream over a range of the bytes. Closing it does not close the delivery. */
  public Stream open(long offset, long length) {
    return new Stream(offset, offset + length);
  }

  @Override
  public void close() {
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
    }
    payload.release();
  }

  private ByteBuffer bytesFrom(long offset) throws IOException {
    if (closed) {
      throw new IOException("The shuffle blocks have been released, since their task has ended");
    }
    return payload.from(offset);
  }

  /** Reads a range of a delivery. */
  public final class Stream extends InputStream {
    private final long end;
    private long position;

    private Stream(long position, long end) {
      this.position = position;
      this.end = end;
    }

    /** The offset in the delivery of the next byte. */
    public long position() {
      return position;
    }

    @Override
    public int read() throws IOException {
      synchronized (Delivery.this) {
        return position == end ? -1 : Byte.toUnsignedInt(bytesFrom(position++).get());
      }
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, into.length);
      synchronized (Delivery.this) {
        int wanted = (int) Math.min(length, end - position);
        // Some codecs take a short read for the end of the stream.
        for (int done = 0; done < wanted; ) {
          ByteBuffer some = bytesFrom(position);
          int count = Math.min(some.remaining(), wanted - done);
          some.get(into, offset + done, count);
          done += count;
          position += count;
        }
        return wanted == 0 && length > 0 ? -1 : wanted;
      }
    }

    @Override
    public int available() {
      return (int) Math.min(Integer.MAX_VALUE, end - position);
    }
  }
}
