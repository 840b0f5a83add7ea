package io.rdmashuffle.fetch;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One task's fetch of remote blocks, as that task sees it. One thread takes results, and closes
 * each delivery before it takes the next. Any thread may close the fetch.
 */
public final class Fetch implements AutoCloseable {
  /** Every step has its own deadline, so only a defect or a hung disk lets this many pass. */
  private static final int DEADLINES_UNTIL_STALLED = 20;

  private final Context context;
  private final Peers peers;
  private final Pipeline pipeline;
  private final Map<PeerId, List<Block>> requested;

  /** Also the lock for {@link #closed} and {@link #stalled}. */
  private final ArrayDeque<Result> ready = new ArrayDeque<>();

  private boolean closed;
  private boolean stalled;
  private int unsettled;

  Fetch(
      Context context,
      Peers peers,
      Locator locator,
      Planner planner,
      int shuffleId,
      Map<PeerId, List<Block>> requested) {
    this.context = context;
    this.peers = peers;
    this.requested = requested;
    this.pipeline = new Pipeline(context, locator, planner, shuffleId, this::arrived, this::giveUp);
    requested.values().forEach(blocks -> unsettled += blocks.size());
  }

  void start() {
    pipeline.execute(
        () -> requested.forEach((id, blocks) -> pipeline.locate(peers.get(id), blocks)));
  }

  /** Whether some block has not been in a result yet. */
  public boolean hasNext() {
    return unsettled > 0;
  }

  /** The next result if one is ready. It checks the blocks' checksums, on this thread. */
  public @Nullable Result poll() throws IOException {
    while (true) {
      Result result;
      synchronized (ready) {
        if (closed) {
          throw new IOException("The shuffle fetch has been closed, since its task has ended");
        }
        if (stalled && ready.isEmpty()) {
          handBackTheRest();
        }
        result = ready.poll();
      }
      if (result == null) {
        return null;
      }
      Result checked = check(result);
      if (checked != null) {
        return settle(checked);
      }
    }
  }

  /** Waits for the next result. Call it only while {@link #hasNext}. */
  public Result take() throws IOException, InterruptedException {
    Duration step = context.options().readTimeout().plus(context.options().connectTimeout());
    long patienceNanos = step.toNanos() * DEADLINES_UNTIL_STALLED;
    while (true) {
      Result result = poll();
      if (result != null) {
        return result;
      }
      if (!awaitReady(patienceNanos)) {
        giveUp();
      }
    }
  }

  /** Frees what has not been taken. A delivery that has been taken stays the caller's to close. */
  @Override
  public void close() {
    List<Result> untaken;
    synchronized (ready) {
      closed = true;
      untaken = List.copyOf(ready);
      ready.clear();
      ready.notifyAll();
    }
    context.serial().execute(pipeline::close);
    untaken.forEach(Fetch::discard);
  }

  private void arrived(Result result) {
    synchronized (ready) {
      if (!closed && !stalled) {
        ready.add(result);
        ready.notifyAll();
        return;
      }
    }
    discard(result);
  }

  private static void discard(Result result) {
    if (result instanceof Delivery delivery) {
      delivery.close();
    }
  }

  private boolean awaitReady(long nanos) throws InterruptedException {
    long deadline = System.nanoTime() + nanos;
    synchronized (ready) {
      for (long left = nanos;
          ready.isEmpty() && !closed && !stalled;
          left = deadline - System.nanoTime()) {
        if (left <= 0) {
          return false;
        }
        TimeUnit.NANOSECONDS.timedWait(ready, left);
      }
      return true;
    }
  }

  private void giveUp() {
    synchronized (ready) {
      stalled = true;
      ready.notifyAll();
    }
    context.serial().execute(pipeline::close);
  }

  /** Call on the task's thread, with the lock. */
  private void handBackTheRest() {
    Unavailable why =
        new Unavailable(
            Cause.READ_FAILED,
            "A fetch made no progress. Check this executor's disks and its log.");
    requested.forEach(
        (id, blocks) -> {
          List<Block> rest = blocks.stream().filter(block -> !block.settled).toList();
          if (!rest.isEmpty()) {
            ready.add(new Result.HandedBack(id, rest, why));
          }
        });
  }

  /** Returns null if the blocks are being fetched again. */
  private @Nullable Result check(Result result) throws IOException {
    if (!(result instanceof Delivery delivery)) {
      for (Block block : result.blocks()) {
        if (block.mismatched) {
          return Result.Damaged.of(result, block, "and could not be read again");
        }
      }
      return result;
    }
    Block bad;
    try {
      bad = delivery.accept(context.options().checksum(), context.stats());
    } catch (IOException | RuntimeException e) {
      delivery.close();
      throw e;
    }
    if (bad == null) {
      return delivery;
    }
    delivery.close();
    if (bad.mismatched) {
      return Result.Damaged.of(delivery, bad, "twice");
    }
    bad.mismatched = true;
    context.stats().add(FetchStats.Event.RETRIES, delivery.blocks().size());
    pipeline.execute(() -> pipeline.locate(peers.get(delivery.peer()), delivery.blocks()));
    return null;
  }

  private Result settle(Result result) {
    for (Block block : result.blocks()) {
      block.settled = true;
    }
    unsettled -= result.blocks().size();
    return result;
  }
}
