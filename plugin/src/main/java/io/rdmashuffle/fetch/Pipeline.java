package io.rdmashuffle.fetch;

import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.spi.Log;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes one fetch's blocks from their names to a result: locate, plan, load, and after a failure
 * all over again. A block has two attempts direct and three staged, and is then handed back.
 */
final class Pipeline {
  private static final Log LOG = Log.of(Pipeline.class);
  private static final int DIRECT_ATTEMPTS = 2;
  private static final int STAGED_ATTEMPTS = 3;

  /** A bystander's failure spends no attempt, but even that must have an end. */
  private static final int FREE_ATTEMPTS = 32;

  private final Context context;
  private final Locator locator;
  private final Planner planner;
  private final int shuffleId;
  private final Consumer<Result> results;
  private final Runnable giveUp;
  private boolean closed;

  Pipeline(
      Context context,
      Locator locator,
      Planner planner,
      int shuffleId,
      Consumer<Result> results,
      Runnable giveUp) {
    this.context = context;
    this.locator = locator;
    this.planner = planner;
    this.shuffleId = shuffleId;
    this.results = results;
    this.giveUp = giveUp;
  }

  /** Loads in flight run on until the device is done with their buffers. */
  void close() {
    closed = true;
    planner.clear();
  }

  /** Any thread: runs a step later. One that throws has lost blocks, so the fetch gives up. */
  void execute(Runnable step) {
    context
        .serial()
        .execute(
            () -> {
              try {
                step.run();
              } catch (RuntimeException | Error e) {
                LOG.bug("Unexpected error in a fetch", e);
                giveUp.run();
              }
            });
  }

  private <T> void after(CompletableFuture<T> future, BiConsumer<T, @Nullable Throwable> step) {
    future.whenComplete((value, thrown) -> execute(() -> step.accept(value, thrown)));
  }

  void locate(Peer peer, List<Block> blocks) {
    List<Block> mayBeDirect = new ArrayList<>(blocks.size());
    List<Block> staged = new ArrayList<>();
    for (Block block : blocks) {
      block.source = null;
      block.extent = Extent.MISSING;
      (block.directAttempts < DIRECT_ATTEMPTS ? mayBeDirect : staged).add(block);
    }
    if (!closed && !mayBeDirect.isEmpty()) {
      after(
          locator.inDirectory(peer, shuffleId, mayBeDirect),
          (done, thrown) -> lookedUp(peer, mayBeDirect, thrown));
    }
    askOwner(peer, staged);
  }

  private void lookedUp(Peer peer, List<Block> blocks, @Nullable Throwable thrown) {
    if (thrown != null) {
      failed(peer, blocks, BlockPath.DIRECT, thrown);
      return;
    }
    List<Block> direct = new ArrayList<>(blocks.size());
    List<Block> unlisted = new ArrayList<>();
    blocks.forEach(block -> (block.source != null ? direct : unlisted).add(block));
    plan(peer, direct);
    askOwner(peer, unlisted);
  }

  private void askOwner(Peer peer, List<Block> blocks) {
    for (int from = 0; !closed && from < blocks.size(); from += Message.MAX_ITEMS) {
      List<Block> some = blocks.subList(from, Math.min(blocks.size(), from + Message.MAX_ITEMS));
      after(
          locator.byAsking(peer, shuffleId, some), (done, thrown) -> answered(peer, some, thrown));
    }
  }

  private void answered(Peer peer, List<Block> blocks, @Nullable Throwable thrown) {
    if (thrown != null) {
      failed(peer, blocks, BlockPath.STAGED, thrown);
      return;
    }
    List<Block> found = new ArrayList<>(blocks.size());
    List<Block> missing = new ArrayList<>();
    blocks.forEach(block -> (block.length() > 0 ? found : missing).add(block));
    plan(peer, found);
    if (!missing.isEmpty()) {
      String message =
          "The files of shuffle %s, %s, cannot be read by %s. Check that executor's log and disks."
              .formatted(shuffleId, missing.get(0), peer.id);
      handBack(peer, missing, new Unavailable(Cause.MISSING, message));
    }
  }

  private void plan(Peer peer, List<Block> located) {
    if (!closed) {
      planner.add(peer, located);
      startLoads();
    }
  }

  private void startLoads() {
    for (Load next = nextLoad(); next != null; next = nextLoad()) {
      Load load = next;
      after(load.run(), (kind, thrown) -> loaded(load, kind, thrown));
    }
  }

  private @Nullable Load nextLoad() {
    return planner.next(() -> !closed);
  }

  private void loaded(Load load, Kind kind, @Nullable Throwable thrown) {
    if (thrown != null) {
      free(load);
      failed(load.peer, load.blocks, load.path, thrown);
      return;
    }
    Payload payload = load.store.payload(() -> execute(() -> free(load)));
    results.accept(
        new Delivery(
            load.peer.id,
            load.blocks,
            load.path,
            kind,
            payload,
            load.store.isFile(),
            context.nanoTime() - load.startNanos));
  }

  private void free(Load load) {
    planner.free(load);
    startLoads();
  }

  private void failed(Peer peer, List<Block> blocks, BlockPath path, Throwable thrown) {
    if (closed) {
      return;
    }
    Throwable cause = Serial.unwrap(thrown);
    if (cause instanceof Unavailable why) {
      handBack(peer, blocks, why);
      return;
    }
    if (cause instanceof RuntimeException && cause.getCause() == null) {
      LOG.bug("Unexpected error while fetching from " + peer.id, cause);
    } else {
      LOG.debug("Fetching again from " + peer.id + " after " + cause);
    }
    boolean bystander = Fault.of(cause) == Fault.BYSTANDER;
    List<Block> again = new ArrayList<>();
    List<Block> spent = new ArrayList<>();
    for (Block block : blocks) {
      if (bystander && block.freeAttempts < FREE_ATTEMPTS) {
        block.freeAttempts++;
      } else if (path == BlockPath.DIRECT) {
        block.directAttempts++;
      } else {
        block.stagedAttempts++;
      }
      (block.stagedAttempts < STAGED_ATTEMPTS ? again : spent).add(block);
    }
    context.stats().add(FetchStats.Event.RETRIES, again.size());
    locate(peer, again);
    if (!spent.isEmpty()) {
      String message =
          cause instanceof Store.DiskFailure ? cause.getMessage() : peer.readsKeepFailing(cause);
      handBack(peer, spent, new Unavailable(Cause.READ_FAILED, String.valueOf(message)));
    }
  }

  private void handBack(Peer peer, List<Block> blocks, Unavailable why) {
    results.accept(new Result.HandedBack(peer.id, blocks, why));
  }
}
