package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.local.OutputIndex;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.transport.Domain;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.security.SecureRandom;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Serves the map outputs of one executor, or in a host service those of one application: direct
 * while the budgets last, else staged. It has a token, a protection domain, a directory and windows
 * of its own. Thread-safe.
 */
public final class OutputServer implements AutoCloseable {
  private static final Log LOG = Log.of(OutputServer.class);

  private final OutputFiles files;
  private final OutputCache cache;
  private final ServeHost host;
  private final Counters counters;
  private final Token token = Token.random();
  private final long nonce = new SecureRandom().nextLong();
  private final Domain domain;
  private final OutputRegistry registry;
  private final StagingWindows windows;
  private final Runnable dismissReducers;

  /** The host and the cache stay the caller's, to close after this server. */
  public OutputServer(
      ServeHost host, OutputFiles files, OutputCache cache, Counters counters, ServerEvents events)
      throws IOException {
    this.host = host;
    this.files = files;
    this.counters = counters;
    this.cache = cache;
    this.domain = host.endpoint.newDomain();
    try {
      this.registry = new OutputRegistry(host, domain, files, cache, counters, events);
    } catch (IOException | RuntimeException e) {
      domain.close();
      throw e;
    }
    this.windows = new StagingWindows(host, domain, counters);
    this.dismissReducers =
        host.listener.admit(
            token,
            domain,
            new StagingServer(host, files, cache, registry, windows, counters, events),
            events::hasRoomForConnection);
  }

  /** What reducers need to reach this server. It holds the token, so never log its bytes. */
  public EndpointRecord.Serving record(String executorId, int queueDepth) {
    ServeOptions options = host.options;
    return new EndpointRecord.Serving(
        executorId,
        nonce,
        token,
        host.addresses(),
        queueDepth,
        options.windowBytes(),
        options.pages() ? options.paging().readAlignment() : 0,
        registry.root(),
        null);
  }

  /**
   * Call after each commit. It blocks for the devices. It replaces an earlier output with that map
   * id, and if there may be one it must return before Spark hears of the commit. An output that
   * cannot be registered will be staged.
   *
   * @param index null if it must be read from the files
   */
  public void publish(int shuffleId, long mapId, int writingStage, @Nullable OutputIndex index) {
    long start = host.endpoint.scheduler().nanoTime();
    retire(shuffleId, mapId);
    try (MapOutput output =
        index == null
            ? cache.open(files, shuffleId, mapId, 0, Integer.MAX_VALUE)
            : cache.open(files, shuffleId, mapId, index)) {
      if (output.length > 0) {
        registry.add(shuffleId, mapId, output, writingStage);
      }
    } catch (NoSuchFileException emptyOrRemoved) {
      LOG.debug("Nothing to register: " + emptyOrRemoved);
    } catch (IOException e) {
      refused(e);
    }
    countTimeSince(start);
  }

  /**
   * Lists an output that was committed elsewhere or earlier, and registers it as far as the claim
   * allows. It may be offered again when there is more room, by one thread at a time.
   */
  public void offer(int shuffleId, long mapId, Claim claim) {
    long start = host.endpoint.scheduler().nanoTime();
    try {
      registry.offer(shuffleId, mapId, claim);
    } catch (NoSuchFileException removed) {
      LOG.debug("Nothing to register: " + removed);
    } catch (IOException e) {
      refused(e);
    }
    countTimeSince(start);
  }

  private void countTimeSince(long startNanos) {
    long nanos = host.endpoint.scheduler().nanoTime() - startNanos;
    counters.add(Counter.REGISTERING_MICROS, TimeUnit.NANOSECONDS.toMicros(nanos));
  }

  private void refused(IOException cause) {
    counters.add(Counter.OUTPUTS_UNREGISTERED, 1);
    counters.add(Counter.OUTPUTS_REFUSED, 1);
    LOG.warn(
        "register", "A map output is not registered and will be staged. " + cause.getMessage());
  }

  /** Whether it is pinned or paged now. */
  public boolean isRegistered(int shuffleId, long mapId) {
    return registry.isRegistered(shuffleId, mapId);
  }

  /** Returns when nothing of this output is listed, registered or open. */
  public void retire(int shuffleId, long mapId) {
    cache.forget(files, shuffleId, mapId);
    registry.retire(shuffleId, mapId);
  }

  /** What each listed shuffle takes of the budgets, by its id. */
  public Map<Integer, Charge> charges() {
    return registry.charges();
  }

  /** Has a shuffle free this much of one budget. It blocks for the devices. */
  public void giveUp(int shuffleId, Charge wanted) {
    registry.giveUp(shuffleId, wanted);
  }

  /** Sets its part of the host's staging windows. It blocks for the devices. */
  public void limitWindows(int most) {
    windows.resize(most);
  }

  /** Call when a stage reads a shuffle, which makes it the first to be evicted for later stages. */
  public void noteRead(int shuffleId, int readingStage) {
    registry.noteRead(shuffleId, readingStage);
  }

  /**
   * Gives up at least this many pinned bytes, or all there are, oldest output first. Those outputs
   * are paged from now on if there is room, and else staged. It blocks for the devices.
   *
   * @return how many were given up
   */
  public long unpin(long bytes) {
    return registry.unpin(bytes);
  }

  /** Call after a shuffle's files were deleted. An unknown id is harmless. */
  public void remove(int shuffleId) {
    cache.forget(shuffleId);
    registry.remove(shuffleId);
  }

  @Override
  public void close() {
    dismissReducers.run();
    registry.close();
    domain.close();
  }
}
