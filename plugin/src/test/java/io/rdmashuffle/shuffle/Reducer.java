package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.fetch.Block;
import io.rdmashuffle.fetch.Delivery;
import io.rdmashuffle.fetch.Fetch;
import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.FetchStats;
import io.rdmashuffle.fetch.Fetcher;
import io.rdmashuffle.fetch.Host;
import io.rdmashuffle.fetch.PeerId;
import io.rdmashuffle.fetch.Result;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.spi.Log;
import io.rdmashuffle.transport.verbs.BreakableVerbs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A real {@link Fetcher} on verbs for one {@link Owner}, with no Spark and so no fallback. */
final class Reducer implements Host, AutoCloseable {
  static final PeerId OWNER = new PeerId(Owner.ID, "owner-host", 1);
  static final Duration PATIENT = Duration.ofMinutes(1);

  final BreakableVerbs verbs = new BreakableVerbs();
  final Endpoint endpoint =
      Endpoint.open(TransportOptions.defaults().withWaitForListener(false), verbs);
  final Fetcher fetcher;

  private final FetchStats stats = new FetchStats();
  private final byte[] record;

  /** It reads one transfer ahead. The timeout is for connecting, and again for reading. */
  Reducer(String recordInHex, Duration timeout) throws IOException {
    record = HexFormat.of().parseHex(recordInHex);
    FetchOptions options =
        new FetchOptions(
            FetchOptions.MIN_POOL_BYTES,
            Owner.WINDOW_BYTES,
            1 << 20,
            1 << 20,
            1,
            1,
            timeout,
            timeout,
            Duration.ofSeconds(1),
            null);
    fetcher = new Fetcher(endpoint, this, options, stats);
  }

  /** Takes an owner's record, and reads and checks its shuffle 1. */
  public static void main(String[] arguments) throws Exception {
    try (Reducer reducer = new Reducer(arguments[0], PATIENT)) {
      reducer.start(Outputs.of(1)).finishWhole();
      System.out.println("retries " + reducer.counter("retries"));
    }
    assertThat(Log.bugs()).isZero();
  }

  Reading start(Outputs outputs) {
    return new Reading(outputs);
  }

  /** A fetch that has had its first delivery, and has not yet asked the owner for most blocks. */
  Reading midway(Outputs outputs) throws IOException, InterruptedException {
    Reading reading = start(outputs);
    reading.takeOne();
    assertThat(reading.handedBack).isEmpty();
    return reading;
  }

  long counter(String name) {
    Map<String, Long> counters = new TreeMap<>();
    stats.addCountersTo(counters);
    fetcher.addCountersTo(counters);
    return counters.get(name);
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordOf(PeerId peer) {
    return CompletableFuture.completedFuture(record);
  }

  @Override
  public Executor disk() {
    return Runnable::run;
  }

  @Override
  public Path spillFile() throws IOException {
    throw new IOException("No block of these tests is large");
  }

  @Override
  public void close() {
    fetcher.close();
    endpoint.close();
  }

  /** A fetch of a whole shuffle, which checks each block's bytes and that it comes once. */
  final class Reading {
    private final Outputs outputs;
    private final Set<Block> outstanding;
    private final Fetch fetch;
    private final List<Result.HandedBack> handedBack = new ArrayList<>();

    private Reading(Outputs outputs) {
      List<Block> blocks = outputs.blocks();
      this.outputs = outputs;
      this.outstanding = new HashSet<>(blocks);
      this.fetch = fetcher.start(outputs.shuffleId(), Map.of(OWNER, blocks));
    }

    void takeOne() throws IOException, InterruptedException {
      Result result = fetch.take();
      assertThat(result.peer()).isEqualTo(OWNER);
      result.blocks().forEach(block -> assertThat(outstanding.remove(block)).isTrue());
      if (!(result instanceof Delivery delivery)) {
        handedBack.add((Result.HandedBack) result);
        return;
      }
      try (delivery;
          InputStream in = delivery.open(0, delivery.bytes())) {
        for (Block block : delivery.blocks()) {
          byte[] expected = outputs.bytesOf(block.mapId(), block.partition());
          assertThat(Arrays.mismatch(in.readNBytes((int) block.length()), expected))
              .as("the first wrong byte of %s", block)
              .isEqualTo(-1);
        }
      }
    }

    /** Takes the rest, and returns what could not be moved. */
    List<Result.HandedBack> finish() throws IOException, InterruptedException {
      try (fetch) {
        while (fetch.hasNext()) {
          takeOne();
        }
      }
      assertThat(outstanding).isEmpty();
      Poll.until("the pool is free", () -> counter("pool.usedBytes") == 0);
      return handedBack;
    }

    void finishWhole() throws IOException, InterruptedException {
      assertThat(finish()).extracting(Result.HandedBack::why).isEmpty();
    }
  }
}
