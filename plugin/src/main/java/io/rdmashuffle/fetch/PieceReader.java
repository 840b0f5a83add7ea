package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BlockPath;
import io.rdmashuffle.fetch.buffer.PoolBuffer;
import io.rdmashuffle.fetch.locate.DirectorySnapshot;
import io.rdmashuffle.fetch.locate.LocatedBlock;
import io.rdmashuffle.fetch.peer.FailureKind;
import io.rdmashuffle.fetch.peer.PeerSession;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * READs one piece of a transfer into a buffer, by the plan's path.
 *
 * @param spans the first begins at the buffer's start
 * @param comparesChecksums whether the task will compare the checksums that blocks have
 */
record PieceReader(TransferPlan plan, int shuffleId, List<Span> spans, boolean comparesChecksums) {

  CompletableFuture<Completion> read(PeerSession session, PoolBuffer into) {
    return (plan.path() == BlockPath.STAGED ? readStaged(session, into) : readFiles(session, into))
        .whenComplete((done, thrown) -> distrustDirectoryAfter(thrown));
  }

  /** A key that is refused on the staged path is a window's, and says nothing of the directory. */
  private void distrustDirectoryAfter(@Nullable Throwable thrown) {
    FailureKind kind = thrown == null || !plan.isListed() ? null : FailureKind.of(thrown);
    if (kind == FailureKind.OTHER
        || (kind == FailureKind.STALE_KEY && plan.path() != BlockPath.STAGED)) {
      spans.forEach(span -> Objects.requireNonNull(span.block().snapshot()).distrust());
    }
  }

  private CompletableFuture<Completion> readFiles(PeerSession session, PoolBuffer into) {
    ReadChain chain = new ReadChain(spans.size());
    List<Part> toCheck = new ArrayList<>();
    long origin = spans.get(0).targetOffset() - into.offset();
    for (Span span : spans) {
      DirectorySnapshot.Output output = Objects.requireNonNull(span.block().listed());
      if (!output.snapshot().isValidFor(session)) {
        return CompletableFuture.failedFuture(
            new TransportException(Reason.FLUSHED, "the directory has changed"));
      }
      for (int done = 0; done < span.length(); ) {
        Part part = output.partAt(span.fileOffset() + done);
        RemoteRegion region = Objects.requireNonNull(part.region());
        long inPart = span.fileOffset() + done - part.fileOffset();
        int length = (int) Math.min(span.length() - done, region.length() - inPart);
        if (((region.address() + inPart) & (plan.alignment() - 1)) != 0) {
          throw new IllegalStateException("A READ of " + region + " would start inside a page");
        }
        chain.add(
            region, inPart, into.region(), (int) (span.targetOffset() - origin) + done, length);
        if (needsEndMark(span, part)) {
          toCheck.add(part);
        }
        done += length;
      }
    }
    return plan.path() == BlockPath.PAGED
        ? session.paged().read(chain, plan.alignment(), toCheck)
        : session.read(chain);
  }

  /** A checksum notices a file that was cut short as well, and needs no further READ. */
  private boolean needsEndMark(Span span, Part part) {
    return part.endMark() != null && !(comparesChecksums && span.block().extent().hasChecksum());
  }

  private CompletableFuture<Completion> readStaged(PeerSession session, PoolBuffer into) {
    List<Message.Range> ranges = new ArrayList<>(spans.size());
    for (Span span : spans) {
      LocatedBlock block = span.block();
      ranges.add(
          new Message.Range(
              block.ref().mapId(),
              block.extent().generation(),
              span.fileOffset(),
              (int) span.length()));
    }
    return session.readStaged(shuffleId, ranges, into);
  }
}
