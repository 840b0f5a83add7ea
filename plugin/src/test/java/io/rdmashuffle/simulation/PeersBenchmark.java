package io.rdmashuffle.simulation;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What peers cost a reducer: it reads ten maps from each of 2 simulated owners, and of 1,000. The
 * memory is what stopping the reducer frees, so it includes both ends of the simulated connections
 * and nothing that a real device needs for a queue pair.
 */
public final class PeersBenchmark {
  private static final int MAPS_PER_PEER = 10;
  private static final int PARTITIONS = 200;

  private record Cost(int peers, int threads, long heapBytes, long registeredBytes) {}

  private PeersBenchmark() {}

  public static void main(String[] arguments) throws IOException {
    Path directory = Files.createTempDirectory("peers");
    try {
      Output output = Output.even(directory, 0, PARTITIONS, 10);
      measure(2, output, directory);
      Cost few = measure(2, output, directory);
      Cost many = measure(1000, output, directory);
      System.out.println("peers  threads  reducer's heap bytes  its registered bytes");
      for (Cost cost : new Cost[] {few, many}) {
        System.out.printf(
            "%5d  %7d  %20d  %20d%n",
            cost.peers, cost.threads, cost.heapBytes, cost.registeredBytes);
      }
      long each = (many.heapBytes - few.heapBytes) / (many.peers - few.peers);
      System.out.println("heap bytes for each further peer: " + each);
    } finally {
      try (Stream<Path> files = Files.list(directory)) {
        files.forEach(file -> file.toFile().delete());
      }
      Files.delete(directory);
    }
  }

  private static Cost measure(int peers, Output output, Path directory) {
    try (World world = new World(0, directory)) {
      world.limits.cachedFiles = 0;
      for (int peer = 0; peer < peers; peer++) {
        Owner owner = world.addOwner();
        IntStream.range(0, MAPS_PER_PEER).forEach(map -> owner.commit(0, map, output));
      }
      readOnePartition(world);
      int threads = ManagementFactory.getThreadMXBean().getThreadCount();
      long registeredBytes =
          world.reducers.get(0).devices.get(0).mappings.values().stream()
              .mapToLong(mapping -> mapping.memory().length())
              .sum();
      long heapBytes = heapBytes();
      world.reducers.remove(0).stop();
      world.clock.drain();
      return new Cost(peers, threads, heapBytes - heapBytes(), registeredBytes);
    }
  }

  private static void readOnePartition(World world) {
    Reducer reducer = world.addReducer();
    Task task = world.finish(reducer.read(0, partition -> partition == 0));
    world.require(task.gotEverything(), "blocks are missing");
    world.require(reducer.counter("connections.outgoing") == world.owners.size(), "peers are lost");
    // Cancelled timers would otherwise count as the reducer's.
    world.clock.advance(Limits.READ_TIMEOUT.multipliedBy(2));
  }

  private static long heapBytes() {
    // The serial collector compacts wholly only every fourth time.
    for (int i = 0; i < 4; i++) {
      System.gc();
    }
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
