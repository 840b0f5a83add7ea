package io.rdmashuffle.simulation;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.FetchEnvironment;
import io.rdmashuffle.fetch.RemoteFetcher;
import io.rdmashuffle.transport.Endpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntPredicate;

/** An executor that fetches. */
final class Reducer implements FetchEnvironment {
  final List<Device> devices;
  final RemoteFetcher fetcher;
  boolean diskIsFull;
  long diskHangsNanos;
  long resolveNanos;
  RuntimeException spillDefect;

  /** What the driver would answer. Null is no answer. */
  Boolean ownersHaveEnded = false;

  Boolean ownersAreEnding = false;

  private final World world;
  private final int host;
  private final Endpoint endpoint;
  final Counters stats = new Counters();
  private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(true);
  private final List<Path> spillFiles = new ArrayList<>();

  Reducer(World world, int host) {
    this.world = world;
    this.host = host;
    this.devices = Device.allOf(world, host);
    this.endpoint = world.endpointOn(devices);
    devices.forEach(device -> device.audit = this::audit);
    try {
      this.fetcher = new RemoteFetcher(endpoint, this, world.limits.fetch(), stats);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void audit() {
    Limits limits = world.limits;
    if (limits.peers < world.owners.size() + world.services.size()) {
      long peers =
          devices.stream()
              .flatMap(device -> device.queuePairs.stream())
              .filter(QueuePair::isOpen)
              .map(QueuePair::peerHost)
              .distinct()
              .count();
      world.require(peers <= limits.peers, "too many peers are connected");
    }
    // A peer's turn ends with its first rail, so further connections are beyond the cap.
    boolean capped =
        devices.size() > 1
            || limits.messagesApart
            || devices.get(0).attempts.size() <= limits.connects;
    world.require(capped, "too many connects run at once");
  }

  /** Starts a task that reads these partitions of every output that the shuffle has now. */
  Task read(int shuffleId, IntPredicate partitions) {
    return read(shuffleId, partitions, 1);
  }

  Task read(int shuffleId, IntPredicate firstPartitions, int width) {
    return new Task(world, this, shuffleId, firstPartitions, width);
  }

  Task readAll(int shuffleId) {
    return read(shuffleId, partition -> true);
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordOf(PeerId peer) {
    CompletableFuture<byte[]> record = new CompletableFuture<>();
    if (world.happens(world.faults.broken)) {
      record.completeExceptionally(new IOException("the simulated lookup failed"));
    } else if (!world.happens(world.faults.lost)) {
      world.clock.after(world.delay(), () -> record.complete(world.owners.get(peer).record));
    }
    return record;
  }

  @Override
  public CompletableFuture<Boolean> hasEnded(PeerId peer) {
    return answer(world.owners.get(peer).ended ? Boolean.TRUE : ownersHaveEnded);
  }

  @Override
  public boolean recordsOutliveOwners() {
    return !world.services.isEmpty();
  }

  @Override
  public CompletableFuture<Boolean> isEnding(PeerId peer) {
    return answer(
        !world.limits.driverAnswers
            ? null
            : world.owners.get(peer).ended ? Boolean.TRUE : ownersAreEnding);
  }

  private CompletableFuture<Boolean> answer(Boolean truth) {
    CompletableFuture<Boolean> answer = new CompletableFuture<>();
    if (Boolean.FALSE.equals(truth)) {
      answer.complete(false);
    } else if (truth != null) {
      world.clock.after(world.delay(), () -> answer.complete(true));
    }
    return answer;
  }

  @Override
  public Executor resolver() {
    return lookup -> world.clock.after(resolveNanos, lookup);
  }

  @Override
  public Executor relief() {
    return turn -> world.clock.after(0, turn);
  }

  @Override
  public Executor disk() {
    return job -> world.clock.after(diskHangsNanos + world.delay(), job);
  }

  @Override
  public ByteBufAllocator allocator() {
    return allocator;
  }

  @Override
  public Path spillFile() throws IOException {
    if (spillDefect != null) {
      throw spillDefect;
    }
    if (diskIsFull || world.happens(world.faults.refused)) {
      throw new IOException("the simulated disk is full");
    }
    Path file = world.directory.resolve("spill-" + host + "-" + spillFiles.size());
    spillFiles.add(file);
    return file;
  }

  long counter(String name) {
    return stats.get(World.counterNamed(name));
  }

  void stop() {
    fetcher.close();
    endpoint.close();
  }

  void requireIdle() {
    world.require(spillFiles.stream().noneMatch(Files::exists), "a spill file leaked");
    world.require(allocator.metric().usedDirectMemory() == 0, "native memory leaked");
    world.require(counter("pool.usedBytes") == 0, "a buffer leaked");
    world.require(counter("connections.outgoing") == 0, "a connection leaked");
  }
}
