package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.buffer.BufferPool;
import io.rdmashuffle.fetch.buffer.FetchAccount;
import io.rdmashuffle.fetch.buffer.TransferTarget;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.Peer;
import io.rdmashuffle.protocol.Message;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Groups one fetch's located blocks into transfers, taking the peers in turn. */
final class TransferPlanner {
  private static final int MAX_BLOCKS_PER_CHAIN = 1024;

  /** Blocks of one peer that are all direct, or all to be staged. */
  private static final class Run {
    final Peer peer;
    final List<LocatedBlock> blocks;
    int next;

    Run(Peer peer, List<LocatedBlock> blocks) {
      this.peer = peer;
      this.blocks = blocks;
    }
  }

  private final BufferPool pool;
  private final long taskId;
  private final ArrayDeque<Run> runs = new ArrayDeque<>();
  private @Nullable FetchAccount account;

  TransferPlanner(BufferPool pool, long taskId) {
    this.pool = pool;
    this.taskId = taskId;
  }

  /** Claims a share of the pool early, so that fetches which start together divide it evenly. */
  FetchAccount open() {
    if (account == null) {
      account = pool.openAccount(taskId);
    }
    return account;
  }

  void add(Peer peer, List<LocatedBlock> located) {
    if (!located.isEmpty()) {
      runs.add(new Run(peer, located));
    }
  }

  /** The next transfer that may start now. Pass it to {@link #filled}, and to {@link #free}. */
  @Nullable TransferPlan next() {
    Run run = runs.peek();
    if (run == null) {
      return null;
    }
    LocatedBlock first = run.blocks.get(run.next);
    boolean staged = first.listed() == null;
    int maxPieceBytes = staged ? run.peer.windowBytes() : Integer.MAX_VALUE;
    int most =
        Math.min(run.blocks.size(), run.next + (staged ? Message.MAX_ITEMS : MAX_BLOCKS_PER_CHAIN));
    long limit = Math.min(maxPieceBytes, open().transferBytes());
    long bytes = first.extent().length();
    int end = run.next + 1;
    while (end < most && bytes <= limit - run.blocks.get(end).extent().length()) {
      bytes += run.blocks.get(end++).extent().length();
    }
    TransferTarget target = open().targetFor(run.peer.id(), bytes, maxPieceBytes);
    if (target == null) {
      return null;
    }
    TransferPlan plan = new TransferPlan(run.peer, run.blocks.subList(run.next, end), target);
    run.next = end;
    runs.remove();
    if (end < run.blocks.size()) {
      runs.add(run);
    }
    return plan;
  }

  /** Whether blocks wait for memory that only other tasks can free. */
  boolean isStarved() {
    return !runs.isEmpty() && open().holdsNothing();
  }

  void filled(TransferPlan plan) {
    open().filled(plan.target());
  }

  void free(TransferPlan plan) {
    open().free(plan.target());
  }

  void close() {
    runs.clear();
    if (account != null) {
      account.close();
    }
  }
}
