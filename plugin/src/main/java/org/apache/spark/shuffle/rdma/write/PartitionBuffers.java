package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.zip.Checksum;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * One map task's bytes, by partition. They are <em>open</em> until there are enough for a frame.
 * Frames wait in the same pages, and go to spill files when those run short. A record of any length
 * simply runs on through several frames. For one thread.
 */
final class PartitionBuffers implements AutoCloseable {
  /** Appenders may write to the room that a queue already has. */
  final ByteQueues open;

  private final ByteQueues frames;
  private final Slots slots;
  private final FrameEncoder encoder;
  private final PageSource pages;
  private final SpillFiles spills;
  private final long[] lengths;
  private final Checksum[] checksums;
  private final Encoded encoded = new Encoded();
  private final BitSet used = new BitSet();
  private final BitSet withFrames = new BitSet();
  private int usedPartitions;
  private int nextToSpill;
  private byte[] unencoded = {};
  private long recordsInMemory;
  private long diskNanos;

  /** Set while bytes are on their way to disk. Another consumer may swallow a failure there. */
  private boolean incomplete;

  /**
   * Takes over the encoder, the pages and the files. {@code checksums} is empty if none is kept.
   */
  PartitionBuffers(
      int partitions,
      FrameEncoder encoder,
      PageSource pages,
      SpillFiles spills,
      Checksum[] checksums) {
    this.slots = new Slots(pages);
    this.open = new ByteQueues(partitions, slots);
    this.frames = new ByteQueues(partitions, slots);
    this.encoder = encoder;
    this.pages = pages;
    this.spills = spills;
    this.lengths = new long[partitions];
    this.checksums = checksums;
    pages.whenOthersNeedMemory(this::spillAll);
  }

  /** Call before each record. It spills if so many are in memory already. */
  void startRecord(long mostInMemory) throws IOException {
    if (recordsInMemory >= mostInMemory) {
      spillAll();
    }
    recordsInMemory++;
  }

  void append(int partition, byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    appendFrom(partition, bytes, (long) Platform.BYTE_ARRAY_OFFSET + offset, length);
  }

  /** The same for bytes that may lie off the heap. The caller vouches for their range. */
  void appendFrom(int partition, @Nullable Object base, long address, int length)
      throws IOException {
    for (int done = 0; done < length; ) {
      if (open.room(partition) == 0) {
        makeRoom(partition, length - done);
      }
      done += open.write(partition, base, address + done, length - done);
    }
  }

  private void makeRoom(int partition, int wantedBytes) throws IOException {
    requireComplete();
    if (!used.get(partition)) {
      used.set(partition);
      slots.setBound(pages.boundBytes(++usedPartitions));
    }
    // Some bytes always stay, so that the last of them can end the codec's stream.
    while (encoder.encodesEarly() && open.size(partition) > encoder.frameBytes()) {
      encodeFrame(partition, null);
    }
    while (!open.extend(partition, wantedBytes)) {
      if (pages.isShared() || withFrames.isEmpty()) {
        spillAll();
      } else {
        // Short frames compress badly, so open bytes stay. Taking turns makes the writes long.
        int next = withFrames.nextSetBit(nextToSpill);
        nextToSpill = next >= 0 ? next : withFrames.nextSetBit(0);
        spillFrames(nextToSpill++, unencoded, 0, 0);
      }
    }
  }

  /** Without a file, the frame joins those that wait. */
  private void encodeFrame(int partition, @Nullable FileAppender file) throws IOException {
    int length = (int) Math.min(encoder.frameBytes(), open.size(partition));
    if (unencoded.length < length) {
      unencoded = new byte[Math.min(encoder.frameBytes(), 2 * length)];
    }
    open.read(partition, unencoded, 0, length);
    encoded.partition = partition;
    encoded.file = file;
    encoder.encode(partition, unencoded, length, open.size(partition) == 0, encoded);
  }

  private void keepFrame(int partition, byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      if (frames.room(partition) == 0 && !frames.extend(partition, length - done)) {
        spillFrames(partition, bytes, offset + done, length - done);
        return;
      }
      withFrames.set(partition);
      long address = (long) Platform.BYTE_ARRAY_OFFSET + offset + done;
      done += frames.write(partition, bytes, address, length - done);
    }
  }

  /** Spills one partition's frames, and these bytes after them. */
  private void spillFrames(int partition, byte[] bytes, int offset, int length) throws IOException {
    long start = System.nanoTime();
    long held = frames.size(partition);
    spills.append(
        partition,
        out -> {
          out.drain(frames, partition);
          out.write(bytes, offset, length);
        });
    spills.pause();
    withFrames.clear(partition);
    pages.spilled(held, held + length);
    diskNanos += System.nanoTime() - start;
  }

  private void spillAll() throws IOException {
    requireComplete();
    incomplete = true;
    long start = System.nanoTime();
    long written = 0;
    for (int next = used.nextSetBit(0); next >= 0; next = used.nextSetBit(next + 1)) {
      int partition = next;
      if (open.size(partition) + frames.size(partition) > 0) {
        written += spills.append(partition, out -> drain(partition, out));
      }
    }
    spills.pause();
    withFrames.clear();
    pages.spilled(slots.heldBytes(), written);
    if (pages.isShared()) {
      slots.freePages();
    }
    recordsInMemory = 0;
    diskNanos += System.nanoTime() - start;
    incomplete = false;
  }

  private void drain(int partition, FileAppender out) throws IOException {
    out.drain(frames, partition);
    while (open.size(partition) > 0) {
      encodeFrame(partition, out);
    }
  }

  private void requireComplete() throws IOException {
    if (incomplete) {
      throw new IOException(
          "Shuffle bytes were lost when they could not be spilled. Check the space in spark.local.dir.");
    }
  }

  boolean isEmpty() {
    return usedPartitions == 0;
  }

  /** Writes every partition in turn, and deletes the spill files on the way. */
  void writeTo(File data) throws IOException {
    requireComplete();
    long start = System.nanoTime();
    try (FileAppender out = spills.open(data)) {
      for (int partition = 0; partition < lengths.length; partition++) {
        spills.moveTo(out, partition);
        drain(partition, out);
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
    try (encoder;
        spills) {
      slots.freePages();
      pages.close();
    }
  }

  /** Takes what the encoder makes of one partition, in the order of the data file. */
  private final class Encoded extends OutputStream {
    int partition;
    @Nullable FileAppender file;

    @Override
    public void write(int oneByte) throws IOException {
      write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      lengths[partition] += length;
      if (checksums.length > 0) {
        checksums[partition].update(bytes, offset, length);
      }
      if (file == null) {
        keepFrame(partition, bytes, offset, length);
      } else {
        file.write(bytes, offset, length);
      }
    }
  }
}
