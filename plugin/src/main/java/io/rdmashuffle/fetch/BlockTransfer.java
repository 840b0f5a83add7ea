package io.rdmashuffle.fetch;

import io.rdmashuffle.block.Arrival;
import io.rdmashuffle.block.BatchBytes;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.fetch.buffer.PoolBuffer;
import io.rdmashuffle.fetch.peer.FailureKind;
import io.rdmashuffle.fetch.peer.PeerSession;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Futures;
import io.rdmashuffle.util.SerialTimers;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Carries out one plan: READs its blocks into its target, piece by piece. */
final class BlockTransfer {
  private static final int MAX_PIECES_IN_FLIGHT = 8;

  private final FetchContext context;
  private final SerialTimers timers;
  private final int shuffleId;
  private final TransferPlan plan;
  private final List<Span> spans;
  private final BooleanSupplier wanted;
  private final long startNanos;
  private final CompletableFuture<Arrival> result = new CompletableFuture<>();
  private int nextPiece;
  private int nextSpan;
  private long nextTargetOffset;
  private int inFlight;
  private @Nullable Kind transport;
  private @Nullable Throwable failure;

  BlockTransfer(FetchContext context, int shuffleId, TransferPlan plan, BooleanSupplier wanted) {
    this.context = context;
    this.timers = context.timers();
    this.shuffleId = shuffleId;
    this.plan = plan;
    this.spans = Span.of(plan.blocks(), plan.alignment());
    this.wanted = wanted;
    this.startNanos = timers.nanoTime();
  }

  /** The blocks that have arrived, one after the other. */
  BatchBytes bytes(Runnable release) {
    BatchBytes landed = plan.target().bytes(release);
    return plan.alignment() == 1 ? landed : new UnpaddedBytes(landed, spans);
  }

  /** Completes only when no piece is in flight. */
  CompletableFuture<Arrival> run() {
    startPieces();
    return result;
  }

  private void startPieces() {
    assert timers.serial().isCurrent();
    if (failure == null && !wanted.getAsBoolean()) {
      failure = new TransportException(Reason.CLOSED, "the task has ended");
    }
    while (failure == null
        && nextPiece < plan.target().pieces()
        && inFlight < MAX_PIECES_IN_FLIGHT) {
      inFlight++;
      // Always later, so that this loop never runs inside itself.
      move(nextPiece++).whenCompleteAsync((done, thrown) -> moved(thrown), timers.serial());
    }
    if (inFlight == 0) {
      long nanos = timers.nanoTime() - startNanos;
      Futures.settle(
          result,
          new Arrival(
              plan.path(), transport, !plan.route().isToWriter(), plan.target().isFile(), nanos),
          failure);
    }
  }

  private void moved(@Nullable Throwable thrown) {
    inFlight--;
    if (thrown != null && (failure == null || FailureKind.of(failure) == FailureKind.BYSTANDER)) {
      failure = thrown;
    }
    startPieces();
  }

  /** Connects before it takes a transit buffer, which other peers may need meanwhile. */
  private CompletableFuture<Void> move(int piece) {
    PieceReader reader =
        new PieceReader(
            plan,
            shuffleId,
            nextSpans(plan.target().lengthOf(piece)),
            context.verifier().comparesChecksums());
    Function<PeerSession, CompletableFuture<Void>> job =
        session ->
            plan.target().fill(piece, buffer -> read(session, reader, buffer)).thenRun(() -> {});
    return plan.path() == BlockPath.STAGED ? plan.peer().useForStaging(job) : plan.peer().use(job);
  }

  private CompletableFuture<Void> read(PeerSession session, PieceReader reader, PoolBuffer into) {
    long start = timers.nanoTime();
    return reader
        .read(session, into)
        .thenAccept(
            done -> {
              transport = done.connection().kind();
              // Time that paging may have cost is held against paging, and not against the peer.
              boolean excused = session.paged().wasActiveSince(start);
              plan.peer().health().served(excused ? 0 : timers.nanoTime() - start);
            });
  }

  /** What lands in the next so many bytes of the target. */
  private List<Span> nextSpans(int bytes) {
    if (plan.target().pieces() == 1) {
      return spans;
    }
    long from = nextTargetOffset;
    nextTargetOffset += bytes;
    List<Span> inPiece = new ArrayList<>();
    while (nextSpan < spans.size() && spans.get(nextSpan).targetOffset() < nextTargetOffset) {
      Span span = spans.get(nextSpan);
      inPiece.add(span.within(from, nextTargetOffset));
      if (span.targetEnd() > nextTargetOffset) {
        break;
      }
      nextSpan++;
    }
    return inPiece;
  }
}
