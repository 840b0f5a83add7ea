package io.rdmashuffle.simulation;

import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.serve.ServerEvents;
import io.rdmashuffle.service.ServedExecutor;
import io.rdmashuffle.transport.Endpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** An executor that serves map outputs, and the truth about what they have held. */
final class Owner implements OutputFiles, PinAllowance, ServerEvents {
  /** A map output's name. */
  record Name(int shuffleId, long mapId) {}

  final PeerId id;
  List<Device> devices;
  OutputServer server;
  OutputCache cache;
  byte[] record;

  /** While set, its host lets it pin nothing. */
  boolean hostIsShort;

  /** While set, no disk thread can be started. */
  boolean outOfThreads;

  /** How many requests it has worked on. */
  int requests;

  /** Whether a memory limit binds it. */
  boolean confined;

  boolean ended;

  private final World world;
  private final int host;

  /** Every content that an output has had, oldest first. Null stands for deleted files. */
  private final Map<Name, List<Output>> history = new LinkedHashMap<>();

  private Endpoint endpoint;
  private Counters counters;
  private long allowedBytes;
  private Service service;
  private int user;
  private String application;
  private ServedExecutor link;
  private final Map<Name, Notice.Hold> holds = new LinkedHashMap<>();
  private final Set<Name> untold = new LinkedHashSet<>();

  Owner(World world, int host) {
    this.world = world;
    this.host = host;
    this.id = new PeerId(Integer.toString(host), "host" + host, 1);
    start();
  }

  private void start() {
    Limits limits = world.limits;
    devices = Device.allOf(world, host);
    devices.forEach(device -> device.audit = () -> audit(device));
    endpoint = world.endpointOn(devices);
    counters = new Counters();
    cache =
        new OutputCache(
            new DescriptorCache(limits.cachedFiles, endpoint.scheduler()),
            limits.cachedFiles * 1024L,
            world.clock::now);
    ServeOptions options = limits.serve(this);
    try {
      server =
          new OutputServer(
              new ServeHost(endpoint, this::onDisk, options), this, cache, counters, this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    publishRecord();
  }

  private void publishRecord() {
    record =
        EndpointRecords.encode(
            server.record(id.executorId(), 256).naming(link == null ? null : link.service()));
  }

  Owner beside(Service hosts, int itsUser, String itsApplication) {
    service = hosts;
    user = itsUser;
    application = itsApplication;
    service.owners.add(this);
    joinService();
    return this;
  }

  void joinService() {
    if (ended || service == null || service.running == null) {
      return;
    }
    try {
      link = service.running.join(user, application, FileAccess.ANY, this, 0);
    } catch (IOException noRoom) {
      return;
    }
    publishRecord();
    holds.keySet().forEach(this::tellSoon);
  }

  void loseService() {
    link = null;
    if (!ended) {
      publishRecord();
    }
  }

  private void note(Name name, Notice.Hold hold) {
    if (service != null) {
      holds.put(name, hold);
      tellSoon(name);
    }
  }

  private void tellSoon(Name name) {
    untold.add(name);
    world.clock.after(world.delay(), this::tell);
  }

  private void tell() {
    for (Name name : link == null ? List.<Name>of() : List.copyOf(untold)) {
      service.mustPinNothing &= confined;
      try {
        link.tell(new Notice.Output(name.shuffleId, name.mapId, holds.get(name), true, confined));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    untold.clear();
  }

  @Override
  public void onWithdrawn(int shuffleId, long mapId) {
    note(new Name(shuffleId, mapId), Notice.Hold.EVICTED);
  }

  /** As dynamic allocation does. Its files and its record stay. */
  void end() {
    if (!ended) {
      stop();
      leaveService();
      ended = true;
    }
  }

  private void leaveService() {
    tell();
    if (link != null) {
      link.close();
    }
    link = null;
  }

  /** A pool that cannot start a thread may have queued the job all the same. */
  private void onDisk(Runnable job) {
    boolean fails = outOfThreads || world.happens(world.faults.refused);
    if (!fails || world.random.nextBoolean()) {
      world.onDisk(job);
    }
    if (fails) {
      throw new OutOfMemoryError("the simulated thread cannot be started");
    }
    requests++;
  }

  @Override
  public boolean tryPin(long bytes) {
    boolean allowed = !hostIsShort && allowedBytes + bytes <= world.limits.allowedBytes;
    allowedBytes += allowed ? bytes : 0;
    return allowed;
  }

  @Override
  public void unpinned(long bytes) {
    allowedBytes -= bytes;
    world.require(pinnedBytes() <= allowedBytes, "pins were given back while they were held");
  }

  private long pinnedBytes() {
    long pinned = 0;
    for (Device device : devices) {
      pinned += device.pinnedBytes;
    }
    return pinned;
  }

  void unpin(long bytes) {
    long before = pinnedBytes();
    long unpinned = server.unpin(bytes);
    world.require(unpinned >= Math.min(bytes, before), "too little was unpinned");
    world.require(pinnedBytes() == before - unpinned, "what was unpinned is still pinned");
    world.require(pinnedBytes() == counter("pinned.bytes"), "the count of pinned bytes is wrong");
  }

  private void audit(Device device) {
    Limits limits = world.limits;
    world.require(pinnedBytes() <= limits.pinnedBytes, "the pin budget is exceeded");
    world.require(pinnedBytes() <= allowedBytes, "more is pinned than the host allowed");
    world.require(device.pagedBytes <= limits.pagedBytes, "too much is mapped");
    world.require(device.windows <= limits.windows, "there are too many windows");
    int besideRoot = device.mappings.size() - device.windows - 1;
    world.require(besideRoot <= limits.regions, "there are too many regions");
    world.require(cache.descriptors().size() <= limits.cachedFiles, "too many files are open");
  }

  @Override
  public Paths of(int shuffleId, long mapId) {
    Output output = current(new Name(shuffleId, mapId));
    Path absent = world.directory.resolve("absent");
    return output == null ? new Paths(absent, absent, null) : output.paths();
  }

  Output current(Name name) {
    List<Output> versions = versionsOf(name);
    return versions.isEmpty() ? null : versions.get(versions.size() - 1);
  }

  List<Output> versionsOf(Name name) {
    return history.getOrDefault(name, List.of());
  }

  List<Name> outputsOf(int shuffleId) {
    return history.keySet().stream()
        .filter(name -> name.shuffleId == shuffleId && current(name) != null)
        .toList();
  }

  /** Commits an output in a stage that has its shuffle's number. */
  void commit(int shuffleId, long mapId, Output output) {
    migrateIn(shuffleId, mapId, output);
    publish(new Name(shuffleId, mapId));
  }

  private void publish(Name name) {
    server.publish(name.shuffleId, name.mapId, name.shuffleId, null);
    note(
        name,
        server.isRegistered(name.shuffleId, name.mapId)
            ? Notice.Hold.REGISTERED
            : Notice.Hold.NO_ROOM);
  }

  /** Puts files in place with no writer, as decommissioning does. */
  void migrateIn(int shuffleId, long mapId, Output output) {
    history.computeIfAbsent(new Name(shuffleId, mapId), unused -> new ArrayList<>()).add(output);
  }

  void remove(int shuffleId) {
    outputsOf(shuffleId).forEach(name -> history.get(name).add(null));
    server.remove(shuffleId);
  }

  /** Starts anew, with the same addresses and keys for other outputs. */
  void restart() {
    stop();
    leaveService();
    start();
    joinService();
    List<Name> names = new ArrayList<>(history.keySet());
    while (!names.isEmpty()) {
      publish(names.remove(world.random.nextInt(names.size())));
    }
  }

  void stop() {
    server.close();
    endpoint.close();
    cache.close();
    world.require(allowedBytes == 0, "a part of the host's allowance leaked");
  }

  long counter(String name) {
    return counters.get(World.counterNamed(name));
  }

  void removeAllAndRequireEmpty() {
    history.keySet().stream().map(Name::shuffleId).distinct().toList().forEach(this::remove);
    for (String name :
        List.of(
            "pinned.bytes",
            "paged.bytes",
            "output.bytes",
            "directory.bytes",
            "regions",
            "staging.leases",
            "connections.accepted")) {
      world.require(counter(name) == 0, name + " leaked");
    }
    world.require(ended || cache.size() + cache.descriptors().size() == 0, "an open file leaked");
    for (Device device : devices) {
      world.require(device.mappings.size() - device.windows <= 1, "a region leaked");
    }
  }
}
