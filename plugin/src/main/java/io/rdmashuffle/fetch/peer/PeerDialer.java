package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.ProtocolException;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Rails;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Futures;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** Opens sessions with one peer, on the best transport that both have. */
final class PeerDialer {
  private static final Log LOG = Log.of(PeerDialer.class);

  /** Without an answer by then, an owner is taken to be alive. */
  private static final Duration LONGEST_QUESTION = Duration.ofSeconds(5);

  private final PeerId id;
  private final PeerContext context;
  private final PagingHealth pagingHealth;
  private final IntConsumer onOpenRequests;
  private final PeerRecords records;

  PeerDialer(
      PeerId id,
      PeerContext context,
      PeerRecords records,
      PagingHealth pagingHealth,
      IntConsumer onOpenRequests) {
    this.id = id;
    this.context = context;
    this.records = records;
    this.pagingHealth = pagingHealth;
    this.onOpenRequests = onOpenRequests;
  }

  /**
   * Makes an attempt, which calls {@link #dial} in its turn, unless the owner has ended. It fails
   * only with an {@link UnavailableException}.
   */
  CompletableFuture<PeerSession> whileAlive(Supplier<CompletableFuture<PeerSession>> attempt) {
    return answerTo(context.lookup()::hasEnded)
        .thenCompose(
            ended -> ended ? CompletableFuture.failedFuture(ended("has ended")) : attempt.get())
        .exceptionallyCompose(thrown -> explained(failed(thrown)));
  }

  /** Fails with this reason, unless the owner's end explains why it cannot be reached. */
  CompletableFuture<PeerSession> explained(UnavailableException why) {
    if (why.fallbackCause() != Counter.FALLBACKS_UNREACHABLE) {
      return CompletableFuture.failedFuture(why);
    }
    return answerTo(context.lookup()::isEnding)
        .thenCompose(
            ending ->
                CompletableFuture.failedFuture(
                    ending ? ended("has ended or is being removed") : why));
  }

  /** The driver knows nothing of services. */
  private CompletableFuture<Boolean> answerTo(Function<PeerId, CompletableFuture<Boolean>> ask) {
    CompletableFuture<Boolean> question =
        id.isService() ? CompletableFuture.completedFuture(false) : ask.apply(id);
    CompletableFuture<Boolean> answer =
        question.isDone()
            ? question
            : context.timers().within(LONGEST_QUESTION, "Asking", context.serial().adopt(question));
    return answer.exceptionally(unanswered -> false);
  }

  private UnavailableException ended(String how) {
    return new UnavailableException(
        Counter.FALLBACKS_OWNER_ENDED, "Their owner, %s, %s.".formatted(id, how));
  }

  CompletableFuture<PeerSession> dial() {
    return records.get().thenCompose(found -> open(found, 0));
  }

  /** Forgets the record, which may be outdated, and says what went wrong and what to do. */
  private UnavailableException failed(Throwable thrown) {
    records.forget();
    Throwable cause = Futures.unwrap(thrown);
    if (cause instanceof UnavailableException known) {
      return known;
    }
    if (FailureKind.of(cause) == FailureKind.DEFECT) {
      LOG.bug("Unexpected error while connecting", cause);
    }
    if ((cause instanceof ProtocolException malformed && malformed.isOtherVersion())
        || (cause instanceof TransportException e && e.reason() == Reason.VERSION)) {
      return new UnavailableException(
          Counter.FALLBACKS_VERSION, "Cannot connect to " + id + ". " + cause.getMessage());
    }
    return new UnavailableException(
        Counter.FALLBACKS_UNREACHABLE,
        "Cannot connect to %s (%s). %s the network between the two hosts with the doctor."
            .formatted(
                id,
                cause.getMessage(),
                id.isService() ? "If it has not been stopped or restarted, check" : "Check"));
  }

  /** Tries the kinds of transport that both ends have, best first, from this one on. */
  private CompletableFuture<PeerSession> open(Serving found, int choice) {
    List<Kind> ours = context.endpoint().kinds();
    List<List<Address>> choices =
        ours.stream()
            .map(kind -> found.addresses().stream().filter(each -> each.kind() == kind).toList())
            .filter(addresses -> !addresses.isEmpty())
            .toList();
    if (choices.isEmpty()) {
      return CompletableFuture.failedFuture(
          new UnavailableException(
              Counter.FALLBACKS_PEER_HAS_NO_TRANSPORT,
              "This executor has %s, and %s listens on %s. Give them a transport in common."
                  .formatted(ours, id, found.addresses())));
    }
    CompletableFuture<PeerSession> attempt =
        resolve(choices.get(choice)).thenCompose(addresses -> connect(found, addresses));
    return choice + 1 == choices.size()
        ? attempt
        : attempt.exceptionallyCompose(thrown -> open(found, choice + 1));
  }

  /** The endpoint would resolve a name on this thread, and a slow name server stall every fetch. */
  private CompletableFuture<List<Address>> resolve(List<Address> named) {
    CompletableFuture<List<Address>> resolved = new CompletableFuture<>();
    context.lookup().resolver().execute(() -> resolveInto(resolved, named));
    return context
        .timers()
        .within(
            context.options().connectTimeout(),
            "Resolving its name",
            context.serial().adopt(resolved));
  }

  private static void resolveInto(CompletableFuture<List<Address>> result, List<Address> named) {
    List<Address> resolved = new ArrayList<>();
    try {
      for (Address address : named) {
        String ip = InetAddress.getByName(address.host()).getHostAddress();
        resolved.add(new Address(address.kind(), ip, address.port(), address.device()));
      }
      result.complete(resolved);
    } catch (UnknownHostException e) {
      result.completeExceptionally(
          new IOException("its name does not resolve: " + e.getMessage(), e));
    }
  }

  private CompletableFuture<PeerSession> connect(Serving found, List<Address> addresses) {
    StagingClient staging = new StagingClient(context, onOpenRequests);
    CompletableFuture<Rails> connected =
        context
            .endpoint()
            .connectRails(addresses, found.token(), staging, context.options().connectTimeout());
    return context
        .serial()
        .adopt(connected)
        .thenApply(rails -> new PeerSession(id, context, found, rails, staging, pagingHealth));
  }
}
