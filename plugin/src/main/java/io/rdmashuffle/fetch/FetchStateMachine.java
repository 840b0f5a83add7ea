package io.rdmashuffle.fetch;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.fetch.buffer.FetchAccount;
import io.rdmashuffle.fetch.buffer.TransferTarget;
import io.rdmashuffle.fetch.locate.LocateResult;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.Peer;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes one fetch's blocks from their names to a result: locate, plan, transfer, and after a
 * failure all over again if the retry policy says so. It asks the executor that wrote them, and
 * then its host's service. Any thread may call it; its steps run on the serial executor.
 */
final class FetchStateMachine {
  private static final Log LOG = Log.of(FetchStateMachine.class);

  private final FetchContext context;
  private final RetryPolicy retries;
  private final TransferPlanner planner;
  private final int shuffleId;
  private final Consumer<BlockResult> results;
  private final Runnable onDefect;

  private boolean closed;

  FetchStateMachine(
      FetchContext context,
      RetryPolicy retries,
      long taskId,
      int shuffleId,
      Consumer<BlockResult> results,
      Runnable onDefect) {
    this.context = context;
    this.retries = retries;
    this.planner = new TransferPlanner(context.pool(), taskId);
    this.shuffleId = shuffleId;
    this.results = results;
    this.onDefect = onDefect;
  }

  void fetch(PeerId peer, List<BlockRef> blocks) {
    execute(() -> locate(Route.to(context.peers().get(peer)), blocks));
  }

  /** Transfers in flight run on until the device is done with their buffers. */
  void close() {
    execute(
        () -> {
          closed = true;
          planner.close();
        });
  }

  /** A step that throws has lost blocks, so the fetch gives up. */
  private void execute(Runnable step) {
    context
        .serial()
        .execute(
            () -> {
              try {
                step.run();
              } catch (RuntimeException | Error e) {
                LOG.bug("Unexpected error in a fetch", e);
                onDefect.run();
              }
            });
  }

  private <T> void after(CompletableFuture<T> future, BiConsumer<T, @Nullable Throwable> step) {
    future.whenComplete((value, thrown) -> execute(() -> step.accept(value, thrown)));
  }

  private void locate(Route route, List<BlockRef> blocks) {
    if (closed) {
      return;
    }
    planner.open();
    Map<Boolean, List<BlockRef>> bySource = retries.byMayUseDirectory(blocks);
    List<BlockRef> listed = bySource.getOrDefault(true, List.of());
    if (!listed.isEmpty()) {
      after(
          context.locator().inDirectory(route.server(), shuffleId, listed),
          (located, thrown) -> lookedUp(route, listed, located, thrown));
    }
    askServer(route, bySource.getOrDefault(false, List.of()));
  }

  private void lookedUp(
      Route route, List<BlockRef> blocks, LocateResult located, @Nullable Throwable thrown) {
    if (thrown != null) {
      failed(route, blocks, /* byDirectory= */ true, thrown);
      return;
    }
    List<BlockRef> slow =
        route.isToWriter() ? retries.mayTakeShortcut(located.notRegistered()) : List.of();
    Peer service = slow.isEmpty() ? null : route.writer().hostService().ifWorthAsking();
    if (service == null) {
      proceed(route, located);
      return;
    }
    proceed(route, located.split(slow, false));
    after(
        context.locator().registeredAt(service, shuffleId, slow),
        (fast, never) -> {
          plan(new Route(route.writer(), service, null), fast);
          proceed(
              route,
              located
                  .split(slow, true)
                  .split(fast.stream().map(LocatedBlock::ref).toList(), false));
        });
  }

  private void proceed(Route route, LocateResult located) {
    plan(route, located.found());
    askServer(route, located.notFound());
  }

  private void askServer(Route route, List<BlockRef> blocks) {
    for (int from = 0; !closed && from < blocks.size(); from += Message.MAX_ITEMS) {
      List<BlockRef> some = blocks.subList(from, Math.min(blocks.size(), from + Message.MAX_ITEMS));
      after(
          context.locator().byAsking(route.server(), shuffleId, some),
          (located, thrown) -> answered(route, some, located, thrown));
    }
  }

  private void answered(
      Route route, List<BlockRef> blocks, LocateResult located, @Nullable Throwable thrown) {
    if (thrown != null) {
      failed(route, blocks, /* byDirectory= */ false, thrown);
      return;
    }
    plan(route, located.found());
    List<BlockRef> missing = located.notFound();
    if (!missing.isEmpty()) {
      String message =
          "The files of shuffle %s, %s, cannot be read by %s. Check its log and disks."
              .formatted(shuffleId, missing.get(0), route.server().id());
      handBack(route, missing, new UnavailableException(Counter.FALLBACKS_MISSING, message));
    }
  }

  private void plan(Route route, List<LocatedBlock> located) {
    if (!closed) {
      planner.add(route, located);
      startTransfers();
    }
  }

  private void startTransfers() {
    for (TransferPlan next = planner.next(); next != null; next = planner.next()) {
      TransferPlan plan = next;
      BlockTransfer transfer = new BlockTransfer(context, shuffleId, plan, () -> !closed);
      boolean givenUp = plan.route().isShortcut() && plan.peer().isShunned();
      CompletableFuture<Arrival> moved =
          givenUp
              ? CompletableFuture.failedFuture(
                  new TransportException(Reason.FLUSHED, "the service has just failed"))
              : transfer.run();
      after(moved, (arrival, thrown) -> transferred(plan, transfer, arrival, thrown));
    }
    if (planner.isStarved() && context.starved().add(this)) {
      context.timers().after(FetchAccount.ASK_AGAIN_NANOS, () -> execute(this::askAgain));
    }
  }

  void askAgain() {
    context.starved().remove(this);
    startTransfers();
  }

  private void transferred(
      TransferPlan plan, BlockTransfer transfer, Arrival arrival, @Nullable Throwable thrown) {
    // The batch must keep only the target reachable, and not the plan's snapshots.
    TransferTarget target = plan.target();
    planner.filled(target);
    if (thrown != null) {
      if (plan.route().isShortcut()) {
        plan.peer().shunAfter(thrown);
      }
      free(target);
      failed(plan.route(), plan.refs(), plan.isListed(), thrown);
      return;
    }
    plan.peer().renewRead(shuffleId);
    BatchBytes bytes = transfer.bytes(() -> execute(() -> free(target)));
    results.accept(
        new BlockBatch(plan.route().writer().id(), plan.refs(), plan.extents(), bytes, arrival));
    startTransfers();
  }

  private void free(TransferTarget target) {
    planner.free(target);
    startTransfers();
  }

  private void failed(Route route, List<BlockRef> blocks, boolean byDirectory, Throwable thrown) {
    if (closed) {
      return;
    }
    if (route.isShortcut()) {
      retries.afterFailedShortcut(blocks);
      locate(Route.to(route.writer()), blocks);
      return;
    }
    RetryPolicy.Verdict verdict =
        retries.afterFailure(route.server().id(), blocks, byDirectory, thrown);
    locate(route, verdict.again());
    if (!verdict.spent().isEmpty()) {
      tryElsewhere(route, verdict.spent(), verdict.why().get());
    }
  }

  private void tryElsewhere(Route route, List<BlockRef> blocks, UnavailableException why) {
    if (!route.isToWriter()) {
      handBack(route, blocks, why);
      return;
    }
    after(
        route.writer().hostService().inPlaceOfWriter(why),
        (service, never) -> {
          if (service.isPresent()) {
            retries.startOver(blocks);
            locate(new Route(route.writer(), service.get(), why), blocks);
          } else {
            handBack(route, blocks, why);
          }
        });
  }

  private void handBack(Route route, List<BlockRef> blocks, UnavailableException why) {
    results.accept(retries.giveUp(route.writer().id(), blocks, route.explain(why)));
  }
}
