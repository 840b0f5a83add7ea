package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.fetch.buffer.BufferPool;
import io.rdmashuffle.fetch.buffer.FetchAccount;
import io.rdmashuffle.fetch.buffer.TransferTarget;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.Peer;
import io.rdmashuffle.protocol.Message;
import java.util.ArrayDeque;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Groups one fetch's located blocks into transfers, taking the peers in turn. */
final class TransferPlanner {
  private static final int MAX_BLOCKS_PER_CHAIN = 1024;

  /** Blocks of one peer that are all pinned, all paged, or all to be staged. */
  private static final class Run {
    final Route route;
    final BlockPath path;
    final List<LocatedBlock> blocks;
    int next;

    Run(Route route, BlockPath path, List<LocatedBlock> blocks) {
      this.route = route;
      this.path = path;
      this.blocks = blocks;
    }
  }

  private final BufferPool pool;
  private final long taskId;
  private final ArrayDeque<Run> runs = new ArrayDeque<>(1);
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

  void add(Route route, List<LocatedBlock> located) {
    if (located.isEmpty()) {
      return;
    }
    BlockPath first = located.get(0).path();
    boolean mixed = false;
    for (int i = 1; i < located.size() && !mixed; i++) {
      mixed = located.get(i).path() != first;
    }
    if (mixed) {
      located.stream()
          .collect(Collectors.groupingBy(LocatedBlock::path, TreeMap::new, Collectors.toList()))
          .forEach((path, blocks) -> runs.add(new Run(route, path, blocks)));
    } else {
      runs.add(new Run(route, first, located));
    }
  }

  /** The next transfer that may start now. Its target goes to {@link #filled} and {@link #free}. */
  @Nullable TransferPlan next() {
    Run run = runs.peek();
    if (run == null) {
      return null;
    }
    Peer server = run.route.server();
    int pagedAlignment = run.path == BlockPath.PAGED ? server.pagedAlignment() : 1;
    BlockPath path = pagedAlignment == 0 ? BlockPath.STAGED : run.path;
    int alignment = Math.max(1, pagedAlignment);
    boolean staged = path == BlockPath.STAGED;
    int maxPieceBytes = staged ? server.windowBytes() : Integer.MAX_VALUE;
    int most =
        Math.min(run.blocks.size(), run.next + (staged ? Message.MAX_ITEMS : MAX_BLOCKS_PER_CHAIN));
    long limit = Math.min(maxPieceBytes, open().transferBytes());
    long bytes = Span.roomFor(run.blocks.get(run.next), null, alignment);
    int end = run.next + 1;
    for (; end < most; end++) {
      long more = Span.roomFor(run.blocks.get(end), run.blocks.get(end - 1), alignment);
      if (more > limit - bytes) {
        break;
      }
      bytes += more;
    }
    TransferTarget target = open().targetFor(server.id(), bytes, maxPieceBytes);
    if (target == null) {
      return null;
    }
    TransferPlan plan =
        new TransferPlan(run.route, path, alignment, run.blocks.subList(run.next, end), target);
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

  void filled(TransferTarget target) {
    open().filled(target);
  }

  void free(TransferTarget target) {
    open().free(target);
  }

  void close() {
    runs.clear();
    if (account != null) {
      account.close();
    }
  }
}
