package io.rdmashuffle.host;

import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongUnaryOperator;

/**
 * Enters what an executor pins in its host's ledger. If its budget follows the host, this also
 * refuses what the host has no room for, and unpins when the host runs short. It watches the host's
 * memory only while an output is pinned. Thread-safe.
 */
public final class HostPinAllowance implements PinAllowance, AutoCloseable {
  private static final Log LOG = Log.of(HostPinAllowance.class);
  private static final long LEAST_LOW_BYTES = 256 << 20;

  /** The next look comes before a process that takes 8 GiB a second could use up the room. */
  private static final long FASTEST_BYTES_PER_MILLI = 8 << 20;

  private static final long LEAST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 500;

  private final PinLedger ledger;
  private final HostMemory memory;
  private final MemoryPlan plan;
  private final Scheduler timer;

  /** Below this much spare memory, outputs are unpinned. */
  private final long lowBytes;

  /** Unpinning goes on until this much is spare, and a new output must leave as much. */
  private final long enoughBytes;

  private LongUnaryOperator unpin = bytes -> 0;

  /** As the budget prices them: once for each device. */
  private long pinnedBytes;

  private long lastAvailableBytes;
  private boolean watching;
  private boolean isShort;
  private boolean closed;

  /** Takes over the ledger and the timer, whose thread it may block. */
  public HostPinAllowance(PinLedger ledger, HostMemory memory, MemoryPlan plan, Scheduler timer) {
    this.ledger = ledger;
    this.memory = memory;
    this.plan = plan;
    this.timer = timer;
    lowBytes = Math.max(LEAST_LOW_BYTES, memory.totalBytes() / 16);
    enoughBytes = lowBytes / 5 * 8;
  }

  /**
   * Enters the executor's buffers. Call it once, before the first output.
   *
   * @param unpin gives up at least that many bytes if it can, and returns how many
   */
  public synchronized void start(LongUnaryOperator unpin) {
    this.unpin = unpin;
    enter(0);
  }

  @Override
  public synchronized boolean tryPin(long bytes) {
    boolean fits = enter(pinnedBytes + bytes);
    if (plan.followsHost() && (!fits || spareBytes() - bytes / plan.devices() < enoughBytes)) {
      enter(pinnedBytes);
      return false;
    }
    pinnedBytes += bytes;
    if (plan.followsHost() && !watching) {
      watching = true;
      watchAfter(LEAST_PAUSE_MILLIS);
    }
    return true;
  }

  @Override
  public synchronized void unpinned(long bytes) {
    pinnedBytes -= bytes;
    enter(pinnedBytes);
  }

  private boolean enter(long outputBytes) {
    if (closed) {
      return false;
    }
    long bytes = plan.fixedBytes() + outputBytes / plan.devices();
    try {
      return ledger.hold(bytes, plan.baseBytes());
    } catch (IOException e) {
      LOG.warn("ledger", "Cannot lock " + PinLedger.HOST_FILE + " to share out memory: " + e);
      return false;
    }
  }

  private long spareBytes() {
    long read = memory.availableBytes();
    // An executor that is out of descriptors cannot read it, which says nothing of the host.
    lastAvailableBytes = read > 0 ? read : lastAvailableBytes;
    return lastAvailableBytes;
  }

  private long heldByAll() {
    try {
      return ledger.heldByAll();
    } catch (IOException e) {
      return 0;
    }
  }

  private void watchAfter(long millis) {
    timer.schedule(this::watch, TimeUnit.MILLISECONDS.toNanos(millis));
  }

  private void watch() {
    long excess;
    LongUnaryOperator giveUp;
    synchronized (this) {
      watching = pinnedBytes > 0 && !closed;
      if (!watching) {
        isShort = false;
        return;
      }
      long spare = spareBytes();
      isShort = spare < (isShort ? enoughBytes : lowBytes);
      if (!isShort) {
        long millis = (spare - lowBytes) / FASTEST_BYTES_PER_MILLI;
        watchAfter(Math.max(LEAST_PAUSE_MILLIS, Math.min(LONGEST_PAUSE_MILLIS, millis)));
        return;
      }
      // Every executor sees the same lack, so each makes up its own part of it and looks again.
      double part = (double) pinnedBytes / Math.max(pinnedBytes / plan.devices(), heldByAll());
      excess = Math.max(1, (long) ((enoughBytes - spare) * part));
      giveUp = unpin;
    }
    LOG.warn(
        "short",
        "The host is short of memory, so this process unpins its oldest map outputs. They are"
            + " still served, but not from pinned memory.");
    long released = 0;
    try {
      released = giveUp.applyAsLong(excess);
    } finally {
      watchAfter(released > 0 ? 0 : LEAST_PAUSE_MILLIS);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    timer.close();
    try {
      ledger.close();
    } catch (IOException e) {
      LOG.debug("The locks end with the process: " + e);
    }
  }
}
