package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.util.AsyncSemaphore;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All peers, and the caps on how many are connected and how many connect at once. */
public final class PeerTable {
  /** Executors come and go under dynamic allocation, and nothing says when. */
  private static final int MAX_REMEMBERED = 16384;

  private record Waiter(Peer peer, CompletableFuture<Void> admitted) {}

  private final PeerContext context;
  private final AsyncSemaphore connects;
  private final Map<PeerId, Peer> known = new LinkedHashMap<>(16, 0.75f, true);

  /** The peers that may hold a session, the one that a fetch named longest ago first. */
  private final Set<Peer> seated = new LinkedHashSet<>();

  private final ArrayDeque<Waiter> waiting = new ArrayDeque<>();
  private boolean closed;

  public PeerTable(PeerContext context) {
    this.context = context;
    this.connects = new AsyncSemaphore(context.serial(), context.options().maxConcurrentConnects());
  }

  public Peer get(PeerId executor) {
    return get(executor, null);
  }

  /** The same peer for all executors that name this service. */
  Peer service(Serving record) {
    return get(PeerId.ofService(record.nonce(), record.addresses().get(0).host()), record);
  }

  private Peer get(PeerId id, @Nullable Serving ofService) {
    assert context.serial().isCurrent();
    Peer peer = known.computeIfAbsent(id, unused -> new Peer(id, context, this, ofService));
    if (seated.remove(peer)) {
      seated.add(peer);
    }
    if (known.size() > MAX_REMEMBERED) {
      known.remove(known.keySet().iterator().next());
    }
    return peer;
  }

  /** Runs a peer's attempt to connect once both caps allow it. */
  CompletableFuture<PeerSession> admit(
      Peer peer, Supplier<CompletableFuture<PeerSession>> attempt) {
    CompletableFuture<Void> admitted = new CompletableFuture<>();
    if (seated.contains(peer)) {
      admitted.complete(null);
    } else {
      waiting.add(new Waiter(peer, admitted));
      admitWaiting();
    }
    return admitted.thenCompose(unused -> connects.pass(attempt));
  }

  /** Call when a peer may have become idle. */
  void admitWaiting() {
    assert context.serial().isCurrent();
    while (!waiting.isEmpty() && (seated.size() < context.options().maxPeers() || unseatOne())) {
      Waiter next = waiting.remove();
      seated.add(next.peer);
      context.serial().execute(() -> next.admitted.complete(null));
    }
  }

  private boolean unseatOne() {
    for (Iterator<Peer> each = seated.iterator(); each.hasNext(); ) {
      Peer peer = each.next();
      if (peer.isIdle()) {
        each.remove();
        peer.disconnect();
        return true;
      }
    }
    return false;
  }

  public List<PeerStatus> statuses() {
    return known.values().stream()
        .filter(peer -> !peer.health().hasEnded())
        .map(Peer::status)
        .toList();
  }

  boolean isClosed() {
    return closed;
  }

  public void close() {
    closed = true;
    List.copyOf(waiting).forEach(waiter -> waiter.peer.stop());
    List.copyOf(seated).forEach(Peer::stop);
    List.copyOf(known.values()).forEach(Peer::stop);
  }
}
