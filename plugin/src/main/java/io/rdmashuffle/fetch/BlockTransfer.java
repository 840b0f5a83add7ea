package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.fetch.buffer.PoolBuffer;
import io.rdmashuffle.fetch.locate.DirectorySnapshot;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.FailureKind;
import io.rdmashuffle.fetch.peer.PeerSession;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Futures;
import io.rdmashuffle.util.SerialTimers;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Carries out one plan: READs its blocks into its target, piece by piece. */
final class BlockTransfer {
  private static final int MAX_PIECES_IN_FLIGHT = 8;

  /** Adjacent bytes of one output. The block is the first that they belong to. */
  private record Span(LocatedBlock block, long offset, int length) {}

  private final SerialTimers timers;
  private final int shuffleId;
  private final TransferPlan plan;
  private final BooleanSupplier wanted;
  private final long startNanos;
  private final CompletableFuture<BlockBatch.Arrival> result = new CompletableFuture<>();
  private int nextPiece;
  private int nextBlock;
  private long nextOffsetInBlock;
  private int inFlight;
  private @Nullable Kind transport;
  private @Nullable Throwable failure;

  BlockTransfer(SerialTimers timers, int shuffleId, TransferPlan plan, BooleanSupplier wanted) {
    this.timers = timers;
    this.shuffleId = shuffleId;
    this.plan = plan;
    this.wanted = wanted;
    this.startNanos = timers.nanoTime();
  }

  /** Completes only when no piece is in flight. */
  CompletableFuture<BlockBatch.Arrival> run() {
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
          new BlockBatch.Arrival(plan.path(), transport, plan.target().isFile(), nanos),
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
    List<Span> spans = nextSpans(plan.target().lengthOf(piece));
    Function<PeerSession, CompletableFuture<Void>> job =
        session ->
            plan.target().fill(piece, buffer -> read(session, spans, buffer)).thenRun(() -> {});
    return plan.path() == BlockPath.DIRECT ? plan.peer().use(job) : plan.peer().useForStaging(job);
  }

  private CompletableFuture<Void> read(PeerSession session, List<Span> spans, PoolBuffer into) {
    long start = timers.nanoTime();
    return (plan.path() == BlockPath.DIRECT
            ? readDirect(session, spans, into)
            : readStaged(session, spans, into))
        .thenAccept(
            done -> {
              transport = done.connection().kind();
              plan.peer().health().served(timers.nanoTime() - start);
            });
  }

  /** Where the next so many bytes of the blocks lie. */
  private List<Span> nextSpans(int bytes) {
    List<Span> spans = new ArrayList<>(plan.blocks().size() - nextBlock);
    Span last = null;
    for (int left = bytes; left > 0; ) {
      LocatedBlock block = plan.blocks().get(nextBlock);
      long offset = block.extent().offset() + nextOffsetInBlock;
      int length = (int) Math.min(left, block.extent().length() - nextOffsetInBlock);
      if (last != null && continues(last, block)) {
        last = new Span(last.block, last.offset, last.length + length);
        spans.set(spans.size() - 1, last);
      } else {
        last = new Span(block, offset, length);
        spans.add(last);
      }
      left -= length;
      nextOffsetInBlock += length;
      if (nextOffsetInBlock == block.extent().length()) {
        nextBlock++;
        nextOffsetInBlock = 0;
      }
    }
    return spans;
  }

  private static boolean continues(Span span, LocatedBlock next) {
    return span.block.ref().mapId() == next.ref().mapId()
        && span.block.extent().generation() == next.extent().generation()
        && span.block.snapshot() == next.snapshot()
        && span.offset + span.length == next.extent().offset();
  }

  private CompletableFuture<Completion> readDirect(
      PeerSession session, List<Span> spans, PoolBuffer into) {
    ReadChain chain = new ReadChain();
    int target = into.offset();
    for (Span span : spans) {
      DirectorySnapshot.Output output = Objects.requireNonNull(span.block.listed());
      if (!output.snapshot().isValidFor(session)) {
        return CompletableFuture.failedFuture(
            new TransportException(Reason.FLUSHED, "the directory has changed"));
      }
      long end = span.offset + span.length;
      for (long offset = span.offset; offset < end; ) {
        Part part = output.partAt(offset);
        long inPart = offset - part.fileOffset();
        int length = (int) Math.min(end - offset, part.region().length() - inPart);
        chain.add(part.region(), inPart, into.region(), target, length);
        offset += length;
        target += length;
      }
    }
    return session
        .read(chain)
        .whenComplete(
            (done, thrown) -> {
              if (thrown != null) {
                spans.forEach(
                    span -> Objects.requireNonNull(span.block.snapshot()).readFailed(thrown));
              }
            });
  }

  private CompletableFuture<Completion> readStaged(
      PeerSession session, List<Span> spans, PoolBuffer into) {
    List<Message.Range> ranges = new ArrayList<>(spans.size());
    for (Span span : spans) {
      LocatedBlock block = span.block;
      ranges.add(
          new Message.Range(
              block.ref().mapId(), block.extent().generation(), span.offset, span.length));
    }
    return session.readStaged(shuffleId, ranges, into);
  }
}
