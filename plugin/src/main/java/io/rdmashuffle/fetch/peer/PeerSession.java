package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.fetch.buffer.PoolBuffer;
import io.rdmashuffle.fetch.locate.DirectorySource;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Rails;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * READs from one owner, from connecting until the last rail breaks. When a future of this class
 * completes, with either outcome, no device touches its buffer.
 */
public final class PeerSession implements DirectorySource {
  private final PeerId id;
  private final PeerContext context;
  private final Serving record;
  final Rails rails;
  private final StagingClient staging;
  private final PagedReader paged;

  PeerSession(
      PeerId id,
      PeerContext context,
      Serving record,
      Rails rails,
      StagingClient staging,
      PagingHealth pagingHealth) {
    this.id = id;
    this.context = context;
    this.record = record;
    this.rails = rails;
    this.staging = staging;
    this.paged = new PagedReader(this, context, pagingHealth);
  }

  @Override
  public PeerId id() {
    return id;
  }

  @Override
  public Serving record() {
    return record;
  }

  public PagedReader paged() {
    return paged;
  }

  public CompletableFuture<Completion> read(ReadChain chain) {
    return read(chain, rails::read);
  }

  private CompletableFuture<Completion> read(
      ReadChain chain, BiFunction<ReadChain, Duration, CompletableFuture<Completion>> post) {
    context.counters().add(Counter.READS, chain.size());
    long start = context.timers().nanoTime();
    CompletableFuture<Completion> posted;
    try {
      posted = post.apply(chain, context.options().readTimeout());
    } catch (IllegalStateException poolIsGone) {
      if (rails.isOpen()) {
        throw poolIsGone;
      }
      // The READ waited for its buffer while the executor stopped.
      posted =
          CompletableFuture.failedFuture(
              new TransportException(Reason.CLOSED, "the endpoint closed"));
    }
    return context
        .serial()
        .adopt(posted)
        .thenApply(
            done -> {
              context.counters().addReadLatency(context.timers().nanoTime() - start);
              return done;
            });
  }

  @Override
  public <T> CompletableFuture<T> readDirectory(
      List<Range> ranges, Function<ByteBuffer, T> parser) {
    context.counters().add(Counter.DIRECTORY_READS, ranges.size());
    int bytes = 0;
    for (Range range : ranges) {
      bytes += range.length();
    }
    return context
        .directoryZone()
        .withBuffer(
            id,
            bytes,
            buffer ->
                read(chainOf(ranges, buffer)).thenApply(done -> parser.apply(buffer.bytes())));
  }

  /** Asks the owner where up to {@link Message#MAX_ITEMS} blocks lie. */
  public CompletableFuture<List<Extent>> locate(int shuffleId, List<Message.BlockName> blocks) {
    return staging
        .ask(
            rails, request -> new Message.Locate(request, shuffleId, blocks), Message.Located.class)
        .thenApply(answer -> answer.message().extents());
  }

  CompletableFuture<Void> announceRead(int shuffleId) {
    return staging
        .ask(rails, request -> new Message.Reading(request, shuffleId), Message.Ready.class)
        .thenRun(() -> {});
  }

  /** Has the owner stage these ranges, whose lengths add up to the buffer's, and READs them. */
  public CompletableFuture<Completion> readStaged(
      int shuffleId, List<Message.Range> ranges, PoolBuffer into) {
    return staging
        .ask(rails, request -> new Message.Stage(request, shuffleId, ranges), Message.Staged.class)
        .thenCompose(answer -> readWindow(answer.connection(), answer.message(), into));
  }

  /** A lease ends with its connection. On another rail its dead key would break that one too. */
  private CompletableFuture<Completion> readWindow(
      Connection holder, Message.Staged staged, PoolBuffer into) {
    CompletableFuture<Completion> read =
        staged.window().length() < into.length()
            ? CompletableFuture.failedFuture(StagingClient.refusal())
            : read(
                chainOf(List.of(new Range(staged.window(), 0, into.length())), into), holder::read);
    return read.whenComplete((done, thrown) -> staging.release(holder, staged));
  }

  /** The ranges land one after the other. */
  private static ReadChain chainOf(List<Range> ranges, PoolBuffer into) {
    ReadChain chain = new ReadChain(ranges.size());
    for (Range range : ranges) {
      int at = into.offset() + (int) chain.bytes();
      chain.add(range.region(), range.offset(), into.region(), at, range.length());
    }
    return chain;
  }
}
