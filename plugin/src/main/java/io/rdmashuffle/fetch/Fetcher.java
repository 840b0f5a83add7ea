package io.rdmashuffle.fetch;

import io.rdmashuffle.transport.Endpoint;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** Fetches remote blocks for all tasks of one executor. Thread-safe, and never blocks. */
public final class Fetcher implements AutoCloseable {
  private final Context context;
  private final Peers peers;
  private final DirectoryReader directories;
  private final Locator locator;
  private final Planner.HeapUse heap = new Planner.HeapUse();

  /** Registers the pool, until the endpoint closes. The caller closes that after this. */
  public Fetcher(Endpoint endpoint, Host host, FetchOptions options, FetchStats stats)
      throws IOException {
    Serial serial = new Serial();
    BufferPool pool = new BufferPool(endpoint, options.poolBytes(), serial, stats);
    this.context = new Context(endpoint, host, options, stats, serial, pool, new AtomicInteger());
    this.peers = new Peers(context);
    this.directories = new DirectoryReader(context);
    this.locator = new Locator(directories);
  }

  /**
   * Starts to fetch blocks, none of them empty. Adjacent partitions of a map move as one range if
   * they stand together. The caller closes the fetch, and leaves the map and its lists unchanged.
   */
  public Fetch start(int shuffleId, Map<PeerId, List<Block>> blocks) {
    Planner planner = new Planner(context, heap, shuffleId);
    Fetch fetch = new Fetch(context, peers, locator, planner, shuffleId, blocks);
    fetch.start();
    return fetch;
  }

  /** Drops what is cached of a shuffle's directories. */
  public void forget(int shuffleId) {
    context.serial().execute(() -> directories.forget(shuffleId));
  }

  public CompletableFuture<List<PeerStatus>> peers() {
    return CompletableFuture.supplyAsync(peers::statuses, context.serial());
  }

  public void addCountersTo(Map<String, Long> counters) {
    counters.put("pool.bytes", (long) context.options().poolBytes());
    counters.put("pool.usedBytes", (long) context.pool().usedBytes());
    counters.put("connections.outgoing", (long) context.connections().get());
  }

  /** Hands back every block from now on. */
  @Override
  public void close() {
    context.serial().execute(peers::close);
  }
}
