package io.rdmashuffle.simulation;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A simulated cluster: real owners and reducers on in-memory devices, ruled by one seed. */
final class World implements AutoCloseable {
  private static final Map<String, Counter> COUNTERS =
      Stream.of(Counter.values()).collect(Collectors.toMap(Counter::toString, each -> each));
  private static final Duration LONGEST_STANDSTILL = Duration.ofMinutes(30);

  final Clock clock = new Clock();
  final Limits limits = new Limits();
  final SplittableRandom random;
  final Path directory;
  final Map<InetSocketAddress, Device.Port> ports = new HashMap<>();
  final Map<PeerId, Owner> owners = new LinkedHashMap<>();
  final List<Service> services = new ArrayList<>();
  final List<Reducer> reducers = new ArrayList<>();
  Faults faults = new Faults();

  /** What {@link Log#bugs} must say. */
  long bugs = Log.bugs();

  long nextTaskId;

  /** The blocks that tasks have read, or were told that they will not get. */
  long settledBlocks;

  /** The lengths that files were cut to. */
  final Map<Path, Integer> cutFiles = new HashMap<>();

  Path fileBeingPaged;

  /** Whether an owner wrote to its directory in the middle of a READ, which got a mixture. */
  boolean directoryReadRaced;

  private AssertionError violation;
  private int hosts;

  World(long seed, Path directory) {
    this.random = new SplittableRandom(seed);
    this.directory = directory;
  }

  static Counter counterNamed(String name) {
    return Objects.requireNonNull(COUNTERS.get(name), name);
  }

  Owner addOwner() {
    int host = ++hosts;
    Owner owner = new Owner(this, host);
    owners.put(owner.id, owner);
    return owner;
  }

  Service addService(long pinnedBytes) {
    Service service = new Service(this, ++hosts, pinnedBytes);
    services.add(service);
    return service;
  }

  Reducer addReducer() {
    Reducer reducer = new Reducer(this, ++hosts);
    reducers.add(reducer);
    return reducer;
  }

  Endpoint endpointOn(List<Device> devices) {
    try {
      return new Endpoint(
          List.copyOf(devices),
          TransportOptions.defaults().withWaitForListener(false),
          clock.scheduler(),
          new Random(random.nextLong()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean happens(double probability) {
    return probability > 0 && random.nextDouble() < probability;
  }

  /** How long one step takes. */
  long delay() {
    return happens(faults.late)
        ? random.nextLong(Limits.READ_TIMEOUT.toNanos() * 3 / 2)
        : random.nextLong(random.nextInt(8) == 0 ? 2 * Clock.MILLIS : 100 * Clock.MICROS);
  }

  /** The disk threads, whose jobs overtake each other. */
  void onDisk(Runnable job) {
    clock.after(delay(), job);
  }

  /** Cuts a data file short behind its owner's back. It must not be pinned. */
  void cut(Output output, int length) {
    cutFiles.put(output.paths().data(), length);
    try (FileChannel file = FileChannel.open(output.paths().data(), StandardOpenOption.WRITE)) {
      file.truncate(length);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Notes a broken invariant. Throwing would not do: the code under test catches everything. */
  void require(boolean holds, String what) {
    if (!holds && violation == null) {
      violation = new AssertionError("At " + clock.now() + " ns: " + what);
    }
  }

  /** Runs until these tasks have ended, or no block is settled any more. */
  void finish(List<Task> tasks) {
    int[] ended = {0};
    BooleanSupplier done =
        () -> {
          while (ended[0] < tasks.size() && tasks.get(ended[0]).hasEnded()) {
            ended[0]++;
          }
          return violation != null || ended[0] == tasks.size();
        };
    // Under the worst faults, tasks that wait for each other can take longer than any one limit.
    for (long before = -1; settledBlocks != before && !done.getAsBoolean(); ) {
      before = settledBlocks;
      clock.runUntil(done, LONGEST_STANDSTILL);
    }
    require(done.getAsBoolean(), "a fetch hangs");
    check();
  }

  Task finish(Task task) {
    finish(List.of(task));
    return task;
  }

  private void check() {
    require(Log.bugs() == bugs, "an unexpected error was logged");
    if (violation != null) {
      throw new AssertionError(violation.getMessage(), violation);
    }
  }

  /** Lets everything come to rest, stops all executors, and demands that nothing has leaked. */
  @Override
  public void close() {
    check();
    clock.drain();
    reducers.forEach(Reducer::requireIdle);
    owners.values().forEach(Owner::removeAllAndRequireEmpty);
    reducers.forEach(Reducer::stop);
    owners.values().forEach(Owner::end);
    faults = new Faults();
    services.forEach(Service::requireEmpty);
    services.forEach(Service::stop);
    clock.drain();
    require(ports.isEmpty(), "a listener leaked");
    check();
  }

  /** The files in a directory that this process has open or mapped. */
  static long filesHeldIn(Path directory) throws IOException {
    String prefix = directory.toRealPath() + "/";
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"));
        Stream<String> mappings = Files.lines(Path.of("/proc/self/maps"))) {
      return Stream.concat(descriptors.map(World::targetOf), mappings)
          .filter(line -> line.contains(prefix))
          .count();
    }
  }

  private static String targetOf(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }
}
