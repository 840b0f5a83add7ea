package org.apache.spark.shuffle.rdma.write;

import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** A queue of bytes for each partition, as a chain of slots. An empty one has none. */
final class ByteQueues {
  private final Slots slots;

  /** Of each queue's last slot: its page, and the next address beside the address of its end. */
  private final @Nullable Object[] bases;

  private final long[] cursors;
  private final long[] firstSlots;
  private final long[] lastSlots;

  /** How much of the first slot has been read. */
  private final int[] readBytes;

  /** What the queue would hold if its last slot were full. */
  private final long[] capacities;

  ByteQueues(int queues, Slots slots) {
    this.slots = slots;
    this.bases = new Object[queues];
    this.cursors = new long[2 * queues];
    this.firstSlots = new long[queues];
    this.lastSlots = new long[queues];
    this.readBytes = new int[queues];
    this.capacities = new long[queues];
  }

  long size(int queue) {
    return capacities[queue] - room(queue);
  }

  /** How many more bytes fit the last slot. */
  int room(int queue) {
    return (int) (cursors[2 * queue + 1] - cursors[2 * queue]);
  }

  /** Adds bytes that fit the room, and returns the address at which the caller must put them. */
  long advance(int queue, int length) {
    long address = cursors[2 * queue];
    cursors[2 * queue] = address + length;
    return address;
  }

  /** What the addresses of {@link #advance} are relative to. */
  @Nullable Object base(int queue) {
    return bases[queue];
  }

  /** Copies as many of these bytes as fit the room, and returns how many that was. */
  int write(int queue, @Nullable Object from, long address, int length) {
    int count = Math.min(length, room(queue));
    Platform.copyMemory(from, address, bases[queue], advance(queue, count), count);
    return count;
  }

  /** Gives a queue that has no room another slot, if there is one. Slots grow with their queue. */
  boolean extend(int queue, int wantedBytes) {
    long slot = slots.take(Math.max(wantedBytes, capacities[queue] / 2));
    if (slot == Slots.NONE) {
      return false;
    }
    if (lastSlots[queue] == Slots.NONE) {
      firstSlots[queue] = slot;
    } else {
      slots.link(lastSlots[queue], slot);
    }
    lastSlots[queue] = slot;
    capacities[queue] += Slots.lengthOf(slot);
    bases[queue] = slots.baseOf(slot);
    cursors[2 * queue] = slots.addressOf(slot);
    cursors[2 * queue + 1] = cursors[2 * queue] + Slots.lengthOf(slot);
    return true;
  }

  /** Takes up to so many bytes off the front, frees their slots, and returns how many it took. */
  int read(int queue, byte[] into, int offset, int most) {
    int length = (int) Math.min(Math.min(most, into.length - offset), size(queue));
    for (int done = 0; done < length; ) {
      long slot = firstSlots[queue];
      int count = Math.min(length - done, Slots.lengthOf(slot) - readBytes[queue]);
      Platform.copyMemory(
          slots.baseOf(slot),
          slots.addressOf(slot) + readBytes[queue],
          into,
          (long) Platform.BYTE_ARRAY_OFFSET + offset + done,
          count);
      done += count;
      readBytes[queue] += count;
      capacities[queue] -= count;
      if (readBytes[queue] == Slots.lengthOf(slot) && slot != lastSlots[queue]) {
        firstSlots[queue] = slots.next(slot);
        readBytes[queue] = 0;
        slots.give(slot);
      }
    }
    if (length > 0 && size(queue) == 0) {
      clear(queue);
    }
    return length;
  }

  private void clear(int queue) {
    slots.give(lastSlots[queue]);
    lastSlots[queue] = Slots.NONE;
    readBytes[queue] = 0;
    capacities[queue] = 0;
    bases[queue] = null;
    cursors[2 * queue + 1] = cursors[2 * queue];
  }
}
