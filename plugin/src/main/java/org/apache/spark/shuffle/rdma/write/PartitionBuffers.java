package org.apache.spark.shuffle.rdma.write;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.BitSet;
import java.util.Objects;
import org.apache.spark.shuffle.rdma.encode.BlockEncoder;
import org.apache.spark.shuffle.rdma.encode.SinkStream;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * One map task's bytes, by partition. They are <em>open</em> until there are enough for a frame.
 * Frames wait in the same pages, and go to spill files when those run short. A record of any length
 * simply runs on through several frames. For one thread.
 */
final class PartitionBuffers implements HeldOutput, AutoCloseable {
  /** Appenders may write to the room that a queue already has. */
  final ByteQueues open;

  private final ByteQueues frames;
  private final Slots slots;
  private final BlockEncoder encoder;
  private final PageSource pages;
  private final SpillFiles spills;
  private final BitSet used = new BitSet();

  /** The partitions that have frames, or open bytes enough for one. */
  private final BitSet withFrames = new BitSet();

  private int usedPartitions;
  private int nextToSpill;
  private byte[] unencoded = {};
  private long recordsInMemory;
  private long diskNanos;

  /** Set while bytes are on their way to disk. Another consumer may swallow a failure there. */
  private boolean incomplete;

  /** Takes over the pages and the files. */
  PartitionBuffers(BlockEncoder encoder, PageSource pages, SpillFiles spills) {
    int partitions = encoder.partitions();
    this.slots = new Slots(pages);
    this.open = new ByteQueues(partitions, slots);
    this.frames = new ByteQueues(partitions, slots);
    this.encoder = encoder;
    this.pages = pages;
    this.spills = spills;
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
    while (hasOpenFrame(partition) && encoder.codec.encodesEarly(partition)) {
      encodeFrame(
          partition,
          new SinkStream((bytes, offset, length) -> keepFrame(partition, bytes, offset, length)));
    }
    if (hasOpenFrame(partition)) {
      withFrames.set(partition);
    }
    while (!open.extend(partition, wantedBytes)) {
      if (pages.isShared() || withFrames.isEmpty()) {
        spillAll();
      } else {
        spillNextPartition();
      }
    }
  }

  /** Some bytes always stay, so that the last of them can end the codec's stream. */
  private boolean hasOpenFrame(int partition) {
    return open.size(partition) > encoder.codec.frameBytes();
  }

  /** Short frames compress badly, so only whole ones go. Taking turns makes the writes long. */
  private void spillNextPartition() throws IOException {
    int next = withFrames.nextSetBit(nextToSpill);
    int partition = next >= 0 ? next : withFrames.nextSetBit(0);
    nextToSpill = partition + 1;
    spillFrames(
        partition,
        out -> {
          while (hasOpenFrame(partition)) {
            encodeFrame(partition, out);
          }
        });
  }

  private void encodeFrame(int partition, OutputStream to) throws IOException {
    int frameBytes = encoder.codec.frameBytes();
    int length = (int) Math.min(frameBytes, open.size(partition));
    if (unencoded.length < length) {
      unencoded = new byte[Math.min(frameBytes, 2 * length)];
    }
    open.read(partition, unencoded, 0, length);
    encoder.encode(partition, unencoded, length, open.size(partition) == 0, to);
  }

  private void keepFrame(int partition, byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      if (frames.room(partition) == 0 && !frames.extend(partition, length - done)) {
        int from = done;
        spillFrames(partition, out -> out.write(bytes, offset + from, length - from));
        return;
      }
      withFrames.set(partition);
      long address = (long) Platform.BYTE_ARRAY_OFFSET + offset + done;
      done += frames.write(partition, bytes, address, length - done);
    }
  }

  /** Spills one partition's frames, and what follows them. */
  private void spillFrames(int partition, SpillFiles.Content following) throws IOException {
    long start = System.nanoTime();
    long held = frames.size(partition);
    long written =
        spills.append(
            partition,
            out -> {
              out.drain(frames, partition);
              following.writeTo(out);
            });
    spills.pause();
    withFrames.clear(partition);
    pages.spilled(held, written);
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

  @Override
  public boolean isEmpty() {
    return usedPartitions == 0;
  }

  /** It deletes the spill files on the way. */
  @Override
  public void writeTo(File data) throws IOException {
    requireComplete();
    long start = System.nanoTime();
    try (FileAppender out = spills.open(data)) {
      for (int partition = 0; partition < encoder.partitions(); partition++) {
        spills.moveTo(out, partition);
        drain(partition, out);
      }
    }
    diskNanos += System.nanoTime() - start;
  }

  /** The time spent on spilling and on writing the data file. */
  @Override
  public long diskNanos() {
    return diskNanos;
  }

  @Override
  public void close() {
    try (spills) {
      slots.freePages();
      pages.close();
    }
  }
}
