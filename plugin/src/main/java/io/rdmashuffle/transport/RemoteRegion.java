package io.rdmashuffle.transport;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a peer needs to reach a region: its address, its length and an rkey for each device. */
public final class RemoteRegion {
  /** The most keys that a region has: one for each device, and one for tcp. */
  public static final int MAX_KEYS = 9;

  private final long address;
  private final long length;
  private final int[] rkeys;

  /**
   * Describes a region. The keys are copied.
   *
   * @throws IllegalArgumentException if the range or the number of keys is impossible
   */
  public RemoteRegion(long address, long length, int... rkeys) {
    if (address < 0 || length <= 0 || address + length < 0) {
      throw new IllegalArgumentException("No region has " + length + " bytes at " + address);
    }
    if (rkeys.length == 0 || rkeys.length > MAX_KEYS) {
      throw new IllegalArgumentException("No region has " + rkeys.length + " keys");
    }
    this.address = address;
    this.length = length;
    this.rkeys = rkeys.clone();
  }

  /**
   * Takes what {@link #writeTo} wrote from the buffer's position.
   *
   * @throws IllegalArgumentException if that is cut short or impossible
   */
  public static RemoteRegion readFrom(ByteBuffer in) {
    try {
      long address = in.getLong();
      long length = in.getLong();
      int[] rkeys = new int[Byte.toUnsignedInt(in.get())];
      Arrays.setAll(rkeys, i -> in.getInt());
      return new RemoteRegion(address, length, rkeys);
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException("A region's description is cut short", e);
    }
  }

  /** Puts 17 bytes, and 4 for each key, at the buffer's position, and returns the buffer. */
  public ByteBuffer writeTo(ByteBuffer out) {
    out.putLong(address).putLong(length).put((byte) rkeys.length);
    for (int rkey : rkeys) {
      out.putInt(rkey);
    }
    return out;
  }

  /** The iova of the first byte. An endpoint never uses a range twice. */
  public long address() {
    return address;
  }

  /** The length in bytes. */
  public long length() {
    return length;
  }

  /** How many keys there are. */
  public int keyCount() {
    return rkeys.length;
  }

  /** The key on the owner's device with this index. */
  public int rkey(int index) {
    return rkeys[index];
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RemoteRegion region
        && address == region.address
        && length == region.length
        && Arrays.equals(rkeys, region.rkeys);
  }

  @Override
  public int hashCode() {
    return Objects.hash(address, length);
  }

  @Override
  public String toString() {
    return length + " bytes at 0x" + Long.toHexString(address);
  }
}
