package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * One map task's bytes, by partition. Each partition fills an open buffer, which becomes a frame
 * when it is full. Frames wait in memory, and go to spill files when that runs short. A record of
 * any length simply runs on through several frames. For one thread.
 */
final class PartitionBuffers implements AutoCloseable {
  private static final int FIRST_BUFFER_BYTES = 256;

  /** What an array and its place in a list take beside its bytes. */
  private static final int FRAME_OVERHEAD_BYTES = 24;

  /** From so many waiting frames on, an idle buffer is small beside them. */
  private static final int FRAMES_WORTH_A_BUFFER = 8;

  private static final byte[] NO_BUFFER = {};

  /** The open buffer of each partition, and how much of it is filled. Appenders write to both. */
  final byte[][] open;

  final int[] filled;

  private final FrameEncoder encoder;
  private final WriterMemory memory;
  private final SpillFiles spills;
  private final List<@Nullable List<byte[]>> frames;
  private final long[] lengths;
  private final Checksum[] checksums;
  private final BitSet used = new BitSet();
  private int usedPartitions;
  private long openBytes;
  private long frameBytes;
  private long diskNanos;

  /**
   * Takes over the encoder, the memory and the files. {@code checksums} is empty if none is kept.
   */
  PartitionBuffers(
      int partitions,
      FrameEncoder encoder,
      WriterMemory memory,
      SpillFiles spills,
      Checksum[] checksums) {
    this.open = new byte[partitions][];
    this.filled = new int[partitions];
    this.encoder = encoder;
    this.memory = memory;
    this.spills = spills;
    this.frames = new ArrayList<>(Collections.nCopies(partitions, null));
    this.lengths = new long[partitions];
    this.checksums = checksums;
    Arrays.fill(open, NO_BUFFER);
  }

  void append(int partition, byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, roomIn(partition));
      System.arraycopy(bytes, offset + done, open[partition], filled[partition], count);
      filled[partition] += count;
      done += count;
    }
  }

  /** How many bytes, at least one, fit the partition's open buffer, which may be a new one. */
  int roomIn(int partition) throws IOException {
    if (filled[partition] == open[partition].length) {
      makeRoom(partition);
    }
    return open[partition].length - filled[partition];
  }

  private void makeRoom(int partition) throws IOException {
    if (!used.get(partition)) {
      used.set(partition);
      usedPartitions++;
    }
    if (filled[partition] == encoder.frameBytes()) {
      seal(partition, false);
      List<byte[]> waiting = frames.get(partition);
      if (memory.isShared() && (waiting == null || waiting.size() < FRAMES_WORTH_A_BUFFER)) {
        dropBuffer(partition);
      }
    }
    if (!memory.allows(
        openBytes + frameBytes + nextLength(partition) - open[partition].length, usedPartitions)) {
      spill();
    }
    int length = nextLength(partition);
    if (length > open[partition].length) {
      openBytes += length - open[partition].length;
      open[partition] = Arrays.copyOf(open[partition], length);
    }
  }

  private int nextLength(int partition) {
    int length = open[partition].length;
    int growth = Math.max(FIRST_BUFFER_BYTES, memory.isShared() ? length / 3 : length);
    return filled[partition] < length ? length : Math.min(encoder.frameBytes(), length + growth);
  }

  private void seal(int partition, boolean last) throws IOException {
    if (filled[partition] > 0) {
      addFrame(partition, encoder.encode(partition, open[partition], filled[partition], last));
      filled[partition] = 0;
    }
  }

  private void addFrame(int partition, byte[] frame) {
    if (frame.length == 0) {
      return;
    }
    List<byte[]> waiting = frames.get(partition);
    if (waiting == null) {
      waiting = new ArrayList<>(2);
      frames.set(partition, waiting);
    }
    waiting.add(frame);
    frameBytes += frame.length + FRAME_OVERHEAD_BYTES;
  }

  /** The frames as they go to disk. */
  private List<byte[]> takeFrames(int partition) throws IOException {
    List<byte[]> taken = frames.set(partition, null);
    if (taken == null) {
      return List.of();
    }
    encoder.beforeWriting(taken);
    for (byte[] frame : taken) {
      lengths[partition] += frame.length;
      if (checksums.length > 0) {
        checksums[partition].update(frame, 0, frame.length);
      }
    }
    return taken;
  }

  /** Short frames compress badly, so open buffers stay unless they hold most of the memory. */
  private void spill() throws IOException {
    long heldBefore = openBytes + frameBytes;
    boolean alsoOpenBuffers = openBytes > 4 * frameBytes;
    long start = System.nanoTime();
    long written =
        spills.append(
            partition -> {
              if (alsoOpenBuffers) {
                seal(partition, false);
                dropBuffer(partition);
              }
              return takeFrames(partition);
            });
    diskNanos += System.nanoTime() - start;
    frameBytes = 0;
    memory.spilled(heldBefore - openBytes, written);
  }

  private void dropBuffer(int partition) {
    openBytes -= open[partition].length;
    open[partition] = NO_BUFFER;
  }

  boolean isEmpty() {
    return usedPartitions == 0;
  }

  /** Writes every partition in turn, and deletes the spill files on the way. */
  void writeTo(File data) throws IOException {
    long start = System.nanoTime();

    try (FileAppender out = spills.open(data)) {
      for (int partition = 0; partition < open.length; partition++) {
        seal(partition, true);
        dropBuffer(partition);
        if (used.get(partition)) {
          addFrame(partition, encoder.endMark(partition));
        }
        spills.moveTo(out, partition);
        out.write(takeFrames(partition));
      }
    }
    diskNanos += System.nanoTime() - start;
  }

  /** Final after {@link #writeTo}, as the checksums are. */
  long[] lengths() {
    return lengths;
  }

  long[] checksums() {
    return Arrays.stream(checksums).mapToLong(Checksum::getValue).toArray();
  }

  /** The time spent on spilling and on writing the data file. */
  long diskNanos() {
    return diskNanos;
  }

  @Override
  public void close() throws IOException {
    spills.close();
    memory.close();
    encoder.close();
  }
}
