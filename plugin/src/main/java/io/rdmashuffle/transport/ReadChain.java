package io.rdmashuffle.transport;

import java.util.Arrays;
import java.util.Objects;

/** READs that are posted together and complete as one. Not thread-safe. */
public final class ReadChain {
  private static final int FIRST_CAPACITY = 8;

  private RemoteRegion[] remotes;
  private long[] remoteOffsets;
  private Region[] locals;
  private int[] localOffsets;
  private int[] lengths;
  private int size;
  private long bytes;
  private int leastPathMtu;

  /** An empty chain. */
  public ReadChain() {
    this(FIRST_CAPACITY);
  }

  /** An empty chain that need not grow for so many READs. */
  @Internal
  public ReadChain(int expectedReads) {
    int capacity = Math.max(1, expectedReads);
    remotes = new RemoteRegion[capacity];
    remoteOffsets = new long[capacity];
    locals = new Region[capacity];
    localOffsets = new int[capacity];
    lengths = new int[capacity];
  }

  /**
   * Appends a READ, and returns this chain.
   *
   * @throws IllegalArgumentException unless the length is positive and the target {@code LOCAL}
   * @throws IndexOutOfBoundsException if the range leaves either region
   */
  public ReadChain add(
      RemoteRegion source, long sourceOffset, Region target, int targetOffset, int length) {
    if (length <= 0) {
      throw new IllegalArgumentException("The length must be positive, not " + length);
    }
    if (target.access() != Access.LOCAL) {
      throw new IllegalArgumentException("This side's region must be registered as Access.LOCAL");
    }
    Objects.checkFromIndexSize(sourceOffset, length, source.length());
    Objects.checkFromIndexSize(targetOffset, length, target.length());
    if (size == lengths.length) {
      grow(size * 4);
    }
    remotes[size] = source;
    remoteOffsets[size] = sourceOffset;
    locals[size] = target;
    localOffsets[size] = targetOffset;
    lengths[size++] = length;
    bytes += length;
    return this;
  }

  private void grow(int capacity) {
    remotes = Arrays.copyOf(remotes, capacity);
    remoteOffsets = Arrays.copyOf(remoteOffsets, capacity);
    locals = Arrays.copyOf(locals, capacity);
    localOffsets = Arrays.copyOf(localOffsets, capacity);
    lengths = Arrays.copyOf(lengths, capacity);
  }

  /** The number of READs. */
  public int size() {
    return size;
  }

  /** The sum of their lengths. */
  public long bytes() {
    return bytes;
  }

  /**
   * Has the chain fail as {@code BUSY}, unposted, on a connection whose MTU is lower. Asking {@link
   * Rails#pathMtuBytes} first is not enough, since another rail may connect at any time.
   */
  @Internal
  public ReadChain requirePathMtu(int mtuBytes) {
    leastPathMtu = Math.max(leastPathMtu, mtuBytes);
    return this;
  }

  @Internal
  public int leastPathMtu() {
    return leastPathMtu;
  }

  @Internal
  public RemoteRegion remote(int index) {
    return remotes[index];
  }

  @Internal
  public long remoteOffset(int index) {
    return remoteOffsets[index];
  }

  @Internal
  public Region local(int index) {
    return locals[index];
  }

  @Internal
  public int localOffset(int index) {
    return localOffsets[index];
  }

  @Internal
  public int length(int index) {
    return lengths[index];
  }
}
