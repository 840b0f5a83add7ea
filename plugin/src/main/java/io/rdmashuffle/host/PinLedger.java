package io.rdmashuffle.host;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shares out a quarter of a host's memory among its processes. The quarter is cut into slots, and a
 * process has a slot while it holds an advisory lock on that byte of a file. The kernel gives a
 * lock to one process only, and takes it back however that process ends.
 *
 * <p>Each process has a base, which it keeps. The last fifth of the slots is for bases only, so
 * that one application's outputs leave room for the executors of the next. Processes that are bound
 * to NUMA nodes also share out a quarter of those, in slots that belong to the first of them.
 *
 * <p>The file and the slots are a contract between releases. A process needs only one ledger, and
 * closing any descriptor of the file drops all its locks. Not thread-safe.
 */
public final class PinLedger implements AutoCloseable {
  /** Every user may lock this, nobody can delete it, and hardly any program opens it. */
  public static final Path HOST_FILE = Path.of("/dev/full");

  private static final int SLOTS = 500;
  private static final int GROWTH_SLOTS = SLOTS / 5 * 4;

  /** Release 0.1.0 locks the bytes before this one. */
  private static final int FIRST_SLOT_OF_NODES = 4 * SLOTS;

  private final FileChannel file;

  /** The host's, and then perhaps that of this process's nodes. */
  private final List<Quarter> quarters = new ArrayList<>();

  private PinLedger(FileChannel file, HostMemory memory) {
    this.file = file;
    quarters.add(new Quarter(0, memory.wholeHost().pinnableBytes()));
    if (!memory.isWholeHost()) {
      int firstSlot = FIRST_SLOT_OF_NODES + memory.nodes().nextSetBit(0) * SLOTS;
      quarters.add(new Quarter(firstSlot, memory.pinnableBytes()));
    }
  }

  /** Throws IOException unless the file can be opened and locked. */
  public static PinLedger open(Path path, HostMemory memory) throws IOException {
    FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE);
    PinLedger ledger = new PinLedger(file, memory);
    try {
      ledger.isTaken(0);
      return ledger;
    } catch (IOException e) {
      ledger.close();
      throw e;
    }
  }

  /** What all processes may hold together. */
  public static long shareOf(long hostBytes) {
    return hostBytes / 4;
  }

  /** What they may hold together beyond their bases. */
  public static long growthOf(long hostBytes) {
    return shareOf(hostBytes) / SLOTS * GROWTH_SLOTS;
  }

  /**
   * Takes or returns slots until this process holds these bytes, and no less than its base. If too
   * few are free it keeps those it got, and returns false.
   */
  public boolean hold(long bytes, long baseBytes) throws IOException {
    boolean fits = true;
    for (Quarter quarter : quarters) {
      fits &= quarter.hold(bytes, baseBytes);
    }
    return fits;
  }

  /** What all processes hold of this one's memory. It costs two system calls for each slot. */
  public long heldByAll() throws IOException {
    return quarters.get(quarters.size() - 1).heldByAll();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private boolean isTaken(int position) throws IOException {
    try (FileLock probe = tryLock(position, true)) {
      return probe == null;
    }
  }

  /** Unlike a channel's other calls, this one does not close it when a killed task makes it. */
  private @Nullable FileLock tryLock(int position, boolean shared) throws IOException {
    try {
      return file.tryLock(position, 1, shared);
    } catch (OverlappingFileLockException heldInThisJvm) {
      return null;
    }
  }

  private final class Quarter {
    private final int firstSlot;
    private final long slotBytes;
    private final ArrayDeque<FileLock> locks = new ArrayDeque<>();
    private final BitSet own = new BitSet();

    Quarter(int firstSlot, long memoryBytes) {
      this.firstSlot = firstSlot;
      this.slotBytes = Math.max(1, shareOf(memoryBytes) / SLOTS);
    }

    boolean hold(long bytes, long baseBytes) throws IOException {
      long base = slotsFor(baseBytes);
      long wanted = Math.max(base, slotsFor(bytes));
      for (int slot = SLOTS - 1; slot >= 0 && locks.size() < base; slot--) {
        take(firstSlot + slot);
      }
      for (int slot = 0; slot < GROWTH_SLOTS && locks.size() < wanted; slot++) {
        take(firstSlot + slot);
      }
      while (locks.size() > wanted) {
        FileLock newest = locks.removeLast();
        own.clear((int) newest.position());
        newest.release();
      }
      return locks.size() >= slotsFor(bytes);
    }

    long heldByAll() throws IOException {
      long taken = 0;
      for (int position = firstSlot; position < firstSlot + SLOTS; position++) {
        taken += own.get(position) || isTaken(position) ? 1 : 0;
      }
      return taken * slotBytes;
    }

    private long slotsFor(long bytes) {
      return (bytes + slotBytes - 1) / slotBytes;
    }

    private void take(int position) throws IOException {
      FileLock lock = own.get(position) ? null : tryLock(position, false);
      if (lock != null) {
        locks.addLast(lock);
        own.set(position);
      }
    }
  }
}
