package io.rdmashuffle.fetch.buffer;

import io.rdmashuffle.block.PeerId;
import java.util.HashMap;
import java.util.Map;

/**
 * Says who may borrow from the pool's lent zone. Tasks have equal shares of three quarters of it.
 * The last quarter is slack, for gaps between buffers and for tasks that are just starting.
 */
final class FairShares {
  /** What one task has borrowed, for all its fetches. */
  static final class TaskShare {
    private final long taskId;
    private int fetches;
    private long borrowedBytes;

    /** What it holds in native memory, outside the pool. */
    long overflowBytes;

    private TaskShare(long taskId) {
      this.taskId = taskId;
    }
  }

  private final PoolZone lent;
  private final Map<Long, TaskShare> tasks = new HashMap<>();
  private final Map<PeerId, Long> awaitedBytes = new HashMap<>();

  /** Executors are not always told their cores, so this rises to the most tasks seen at once. */
  private int slots;

  FairShares(PoolZone lent, int expectedSlots) {
    this.lent = lent;
    this.slots = expectedSlots;
  }

  TaskShare join(long taskId) {
    TaskShare task = tasks.computeIfAbsent(taskId, TaskShare::new);
    task.fetches++;
    slots = Math.max(slots, tasks.size());
    return task;
  }

  void leave(TaskShare task) {
    if (--task.fetches == 0) {
      tasks.remove(task.taskId);
    }
  }

  /** The part of its task's share that falls to one fetch. */
  long fetchShareOf(TaskShare task) {
    return taskShare() / Math.max(1, task.fetches);
  }

  private long taskShare() {
    return lent.bytes() / 4 * 3L / slots;
  }

  /** For blocks that a task is waiting for. It may exceed its share while half the zone is free. */
  boolean mayBorrowNow(TaskShare task, PeerId peer, long bytes) {
    boolean harmless =
        task.borrowedBytes + bytes <= taskShare() || lent.freeBytes() - bytes >= lent.bytes() / 2;
    return harmless && awaitedFrom(peer) + bytes <= lent.bytes() / 3 * 2L;
  }

  /** For blocks that a task needs only later. */
  boolean mayBorrowAhead(TaskShare task, PeerId peer, long bytes) {
    return task.borrowedBytes + bytes <= taskShare()
        && awaitedFrom(peer) + bytes <= lent.bytes() / 3;
  }

  void borrowed(TaskShare task, long bytes) {
    task.borrowedBytes += bytes;
  }

  /** Notes lent bytes that a peer has yet to fill, which stay taken while that peer is silent. */
  void awaited(PeerId peer, long bytes) {
    awaitedBytes.merge(peer, bytes, (before, more) -> before + more == 0 ? null : before + more);
  }

  private long awaitedFrom(PeerId peer) {
    return awaitedBytes.getOrDefault(peer, 0L);
  }
}
