package io.rdmashuffle.serve;

import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Listener;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.spi.Log;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.security.SecureRandom;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;

/** Serves one executor's map outputs: direct while the budget lasts, else staged. Thread-safe. */
public final class OutputServer implements AutoCloseable {
  private static final Log LOG = Log.of(OutputServer.class);

  private final OutputFiles files;
  private final OutputCache cache;
  private final ServeOptions options;
  private final Registry registry;
  private final Stager stager;
  private final Token token = Token.random();
  private final long nonce = new SecureRandom().nextLong();
  private final Listener listener;
  private final LongAdder registered = new LongAdder();
  private final LongAdder unregistered = new LongAdder();

  /**
   * Starts to listen. The endpoint and the cache stay the caller's, to close after this server.
   *
   * @param disk runs what may block
   */
  public OutputServer(
      Endpoint endpoint, OutputFiles files, OutputCache cache, Executor disk, ServeOptions options)
      throws IOException {
    this.files = files;
    this.cache = cache;
    this.options = options;
    this.registry = new Registry(endpoint, options);
    this.stager = new Stager(files, cache, new Windows(endpoint, options, disk), disk, options);
    this.listener = endpoint.listen(token, stager);
  }

  /** What reducers need to reach this server. It holds the token, so never log its bytes. */
  public EndpointRecord.Serving record(String executorId, int queueDepth) {
    return new EndpointRecord.Serving(
        executorId,
        nonce,
        token,
        listener.addresses(),
        queueDepth,
        options.windowBytes(),
        registry.root());
  }

  /**
   * Call after each commit, before Spark hears of it. It replaces an earlier output with that map
   * id. An output that cannot be registered will be staged.
   */
  public void publish(int shuffleId, long mapId, int writingStage) {
    cache.forget(files, shuffleId, mapId);
    registry.retire(shuffleId, mapId);
    try (MapOutput output = cache.open(files, shuffleId, mapId, 0, Integer.MAX_VALUE)) {
      if (output.length() > 0) {
        boolean direct = registry.register(shuffleId, mapId, output, writingStage);
        (direct ? registered : unregistered).increment();
      }
    } catch (NoSuchFileException emptyOutput) {
      LOG.debug("Nothing to register: " + emptyOutput);
    } catch (IOException e) {
      unregistered.increment();
      LOG.warn("register", "A map output is not registered and will be staged. " + e.getMessage());
    }
  }

  /** Call when a stage reads a shuffle, which makes it the first to be evicted for later stages. */
  public void noteRead(int shuffleId, int readingStage) {
    registry.noteRead(shuffleId, readingStage);
  }

  /** Call after a shuffle's files were deleted. An unknown id is harmless. */
  public void remove(int shuffleId) {
    cache.forget(shuffleId);
    registry.remove(shuffleId);
  }

  public void addCountersTo(Map<String, Long> counters) {
    counters.put("outputs.registered", registered.sum());
    counters.put("outputs.unregistered", unregistered.sum());
    registry.addCountersTo(counters);
    stager.addCountersTo(counters);
  }

  @Override
  public void close() {
    listener.close();
    registry.close();
  }
}
