package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockResult;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.FetchEnvironment;
import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.RemoteFetcher;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.verbs.BreakableVerbs;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;

/** A real {@link RemoteFetcher} for one {@link Owner}, with no Spark and so no fallback. */
final class Reducer implements FetchEnvironment, AutoCloseable {
  static final PeerId OWNER = new PeerId(Owner.ID, "owner-host", 1);
  static final Duration PATIENT = Duration.ofMinutes(1);

  final BreakableVerbs verbs = new BreakableVerbs();
  final Endpoint endpoint;
  final RemoteFetcher fetcher;

  /** For blocks over 1 MiB. */
  Path spillDirectory;

  /** What the driver would say of the owner. */
  volatile boolean ownerHasEnded;

  private final Counters stats = new Counters();
  private final byte[] record;

  /** It reads one transfer ahead. The timeout is for connecting, and again for reading. */
  Reducer(String recordInHex, Duration timeout) throws IOException {
    record = HexFormat.of().parseHex(recordInHex);
    Serving owner = (Serving) EndpointRecords.decode(record);
    endpoint = Owner.open(owner.addresses().get(0).kind(), verbs);
    FetchOptions options =
        new FetchOptions(
            new BufferOptions(
                BufferOptions.MIN_POOL_BYTES, 1, Owner.WINDOW_BYTES, 1 << 20, 1 << 20),
            new PeerOptions(1, 1, timeout, timeout, true, Duration.ofSeconds(1)),
            8 << 20,
            null);
    fetcher = new RemoteFetcher(endpoint, this, options, stats);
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
    return start(outputs, outputs.blocks());
  }

  Reading start(Outputs outputs, List<BlockRef> blocks) {
    return new Reading(outputs, blocks);
  }

  /** A fetch that has had its first delivery, and has not yet asked the owner for most blocks. */
  Reading midway(Outputs outputs) throws IOException, InterruptedException {
    Reading reading = start(outputs);
    reading.takeOne();
    assertThat(reading.handedBack).isEmpty();
    return reading;
  }

  long counter(String name) {
    return stats.snapshot(true).get(name);
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordOf(PeerId peer) {
    return CompletableFuture.completedFuture(record);
  }

  @Override
  public CompletableFuture<Boolean> hasEnded(PeerId peer) {
    return CompletableFuture.completedFuture(ownerHasEnded);
  }

  @Override
  public boolean recordsOutliveOwners() {
    return true;
  }

  @Override
  public Executor resolver() {
    return Runnable::run;
  }

  @Override
  public Executor relief() {
    return ForkJoinPool.commonPool();
  }

  @Override
  public Executor disk() {
    return Runnable::run;
  }

  @Override
  public ByteBufAllocator allocator() {
    return UnpooledByteBufAllocator.DEFAULT;
  }

  @Override
  public Path spillFile() throws IOException {
    return Files.createTempFile(spillDirectory, "spill", "");
  }

  @Override
  public void close() {
    fetcher.close();
    endpoint.close();
  }

  /** A fetch, which checks each block's bytes and that it comes once. */
  final class Reading {
    private final Outputs outputs;
    private final Set<BlockRef> outstanding;
    private final BlockSource fetch;
    private final List<BlockResult.HandedBack> handedBack = new ArrayList<>();

    private Reading(Outputs outputs, List<BlockRef> blocks) {
      this.outputs = outputs;
      this.outstanding = new HashSet<>(blocks);
      this.fetch = fetcher.start(0, outputs.shuffleId(), Map.of(OWNER, blocks));
    }

    void takeOne() throws IOException, InterruptedException {
      BlockResult result = fetch.take();
      assertThat(result.peer()).isEqualTo(OWNER);
      result.blocks().forEach(block -> assertThat(outstanding.remove(block)).isTrue());
      if (!(result instanceof BlockBatch delivery)) {
        handedBack.add((BlockResult.HandedBack) result);
        return;
      }
      delivery.countFor(stats);

      assertThat(delivery.length())
          .isEqualTo((long) delivery.blocks().size() * outputs.blockBytes());
      try (delivery;
          InputStream in = delivery.open(0, delivery.length())) {
        for (BlockRef block : delivery.blocks()) {
          byte[] expected = outputs.bytesOf(block.mapId(), block.partition());
          assertThat(Arrays.mismatch(in.readNBytes(outputs.blockBytes()), expected))
              .as("the first wrong byte of %s", block)
              .isEqualTo(-1);
        }
      }
    }

    /** Takes the rest, and returns what could not be moved. */
    List<BlockResult.HandedBack> finish() throws IOException, InterruptedException {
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
      assertThat(finish()).extracting(BlockResult.HandedBack::why).isEmpty();
    }
  }
}
