package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.BufferPool.Buffer;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message.Range;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Moves located blocks of one peer and one path into a store: many small ones, or one large. */
final class Load {
  private static final int MAX_PIECES_IN_FLIGHT = 8;

  /** Adjacent bytes of one output. The block is the first that they belong to. */
  private record Span(Block block, long offset, int length) {}

  final Peer peer;
  final List<Block> blocks;
  final Store store;
  final BlockPath path;
  final long startNanos;

  private final Context context;
  private final int shuffleId;
  private final BooleanSupplier wanted;
  private final CompletableFuture<Kind> result = new CompletableFuture<>();
  private int nextPiece;
  private int inFlight;
  private Kind kind = Kind.VERBS;
  private @Nullable Throwable failure;

  Load(
      Context context,
      Peer peer,
      int shuffleId,
      List<Block> blocks,
      Store store,
      BooleanSupplier wanted) {
    this.context = context;
    this.peer = peer;
    this.shuffleId = shuffleId;
    this.blocks = blocks;
    this.store = store;
    this.wanted = wanted;
    this.startNanos = context.nanoTime();
    this.path = blocks.get(0).source == null ? BlockPath.STAGED : BlockPath.DIRECT;
  }

  /** Completes, with the transport that was used, only when no piece is in flight. */
  CompletableFuture<Kind> run() {
    startPieces();
    return result;
  }

  private void startPieces() {
    if (failure == null && !wanted.getAsBoolean()) {
      failure = new TransportException(Reason.CLOSED, "the task has ended");
    }
    while (failure == null && nextPiece < store.pieces() && inFlight < MAX_PIECES_IN_FLIGHT) {
      inFlight++;
      // Always later, so that this loop never runs inside itself.
      move(nextPiece++).whenCompleteAsync((done, thrown) -> moved(thrown), context.serial());
    }
    if (inFlight == 0) {
      Serial.settle(result, kind, failure);
    }
  }

  private void moved(@Nullable Throwable thrown) {
    inFlight--;
    if (thrown != null && (failure == null || Fault.of(failure) == Fault.BYSTANDER)) {
      failure = thrown;
    }
    startPieces();
  }

  private CompletableFuture<?> move(int piece) {
    List<Span> spans = spansOf(piece);
    return path == BlockPath.DIRECT
        ? transfer(piece, (session, buffer) -> readDirect(session, spans, buffer))
        : peer.staging.pass(
            () -> transfer(piece, (session, buffer) -> readStaged(session, spans, buffer)));
  }

  private interface Transfer {
    CompletableFuture<Completion> start(Session session, Buffer buffer);
  }

  /** Connects before it takes a transit buffer, which other peers may need meanwhile. */
  private CompletableFuture<Void> transfer(int piece, Transfer transfer) {
    return peer.use(
        session -> store.fill(piece, buffer -> timed(transfer, session, buffer)).thenRun(() -> {}));
  }

  private CompletableFuture<Void> timed(Transfer transfer, Session session, Buffer buffer) {
    long start = context.nanoTime();
    return transfer
        .start(session, buffer)
        .thenAccept(
            done -> {
              kind = done.connection().kind();
              peer.served(context.nanoTime() - start);
            });
  }

  private List<Span> spansOf(int piece) {
    if (blocks.size() == 1) {
      Block block = blocks.get(0);
      long offset = block.extent.offset() + (long) piece * store.pieceBytes;
      return List.of(new Span(block, offset, store.lengthOf(piece)));
    }
    List<Span> spans = new ArrayList<>(blocks.size());
    Span last = null;
    for (Block block : blocks) {
      Extent extent = block.extent;
      if (last != null && continues(last, block)) {
        last = new Span(last.block, last.offset, last.length + (int) extent.length());
        spans.set(spans.size() - 1, last);
      } else {
        last = new Span(block, extent.offset(), (int) extent.length());
        spans.add(last);
      }
    }
    return spans;
  }

  private static boolean continues(Span span, Block next) {
    return span.block.mapId() == next.mapId()
        && span.block.extent.generation() == next.extent.generation()
        && listingOf(span.block) == listingOf(next)
        && span.offset + span.length == next.extent.offset();
  }

  private static @Nullable Listing listingOf(Block block) {
    return block.source == null ? null : block.source.listing();
  }

  private CompletableFuture<Completion> readDirect(Session session, List<Span> spans, Buffer into) {
    ReadChain chain = new ReadChain();
    int target = into.offset();
    for (Span span : spans) {
      Listing.Output output = Objects.requireNonNull(span.block.source);
      // A restarted owner hands out the same addresses and keys again.
      if (output.listing().stale || output.listing().nonce != session.record().nonce()) {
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
              if (thrown != null && Fault.of(thrown) == Fault.STALE_KEY) {
                spans.forEach(span -> Objects.requireNonNull(listingOf(span.block)).stale = true);
              }
            });
  }

  private CompletableFuture<Completion> readStaged(Session session, List<Span> spans, Buffer into) {
    List<Range> ranges = new ArrayList<>(spans.size());
    for (Span span : spans) {
      Block block = span.block;
      ranges.add(new Range(block.mapId(), block.extent.generation(), span.offset, span.length));
    }
    return session.readStaged(shuffleId, ranges, into);
  }
}
