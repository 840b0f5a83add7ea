package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.protocol.ProtocolException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gets and keeps one peer's endpoint record. */
final class PeerRecords {
  private final PeerId id;
  private final PeerContext context;
  private final Consumer<Serving> onLookup;
  private @Nullable Serving record;

  /** A service's record is given, and never changes. */
  PeerRecords(
      PeerId id, PeerContext context, @Nullable Serving ofService, Consumer<Serving> onLookup) {
    this.id = id;
    this.context = context;
    this.record = ofService;
    this.onLookup = onLookup;
  }

  /** The most that the peer stages at once, as far as is known. */
  int windowBytes() {
    return record == null ? Serving.MIN_WINDOW_BYTES : record.windowBytes();
  }

  CompletableFuture<Serving> get() {
    return record != null
        ? CompletableFuture.completedFuture(record)
        : await(context.lookup().endpointRecordOf(id)).thenApply(found -> record = found);
  }

  /** Call when it may be outdated. */
  void forget() {
    record = id.isService() ? record : null;
  }

  /** The record as it is now. */
  CompletableFuture<Serving> lookUp() {
    return await(context.lookup().endpointRecordAgain(id));
  }

  private CompletableFuture<Serving> await(CompletableFuture<byte[]> bytes) {
    CompletableFuture<byte[]> lookup = context.serial().adopt(bytes);
    return context
        .timers()
        .within(context.options().connectTimeout(), "Getting its endpoint record", lookup)
        .thenCompose(this::decode);
  }

  private CompletableFuture<Serving> decode(byte[] bytes) {
    try {
      EndpointRecord found = EndpointRecords.decode(bytes);
      if (!found.executorId().equals(id.executorId())) {
        throw new UnavailableException(
            Counter.FALLBACKS_UNREACHABLE,
            "The endpoint record of " + id + " is that of another executor.");
      }
      if (found instanceof EndpointRecord.Absent absent) {
        throw new UnavailableException(
            Counter.FALLBACKS_PEER_HAS_NO_TRANSPORT,
            "No transport runs in " + id + ". " + absent.reason());
      }
      onLookup.accept((Serving) found);
      return CompletableFuture.completedFuture((Serving) found);
    } catch (ProtocolException | UnavailableException e) {
      return CompletableFuture.failedFuture(e);
    }
  }
}
