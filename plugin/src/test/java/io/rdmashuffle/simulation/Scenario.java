package io.rdmashuffle.simulation;

import io.rdmashuffle.protocol.DirectoryLayout;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.transport.Paging.Mode;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** What one seed does: it draws the settings, the outputs, the tasks and what goes wrong. */
final class Scenario {
  private static final int PARTITIONS = 6;
  private static final int SHUFFLES = 2;
  private static final int[] ZEROES = {0, 0, 0, 12, 12, 100, 0, 5000};

  /** A block has three staged attempts, and each new commit of its output may cost it one. */
  private static final int ROUTINE_REWRITES = 2;

  private enum Weather {
    /** Outputs are only added. No block is handed back, and only a raced READ costs a retry. */
    CALM,
    /** Also evictions, unpinning, rewrites, torn directories, kills. No block is handed back. */
    ROUTINE,
    /** Everything. Afterwards the faults end, and a fetch must succeed again. */
    HOSTILE
  }

  /** The files that all seeds share. */
  record Corpus(Path directory, List<Output> sound, List<Output> damaged) {
    static Corpus write(Path directory) {
      SplittableRandom random = new SplittableRandom(0);
      List<Output> sound = new ArrayList<>();
      for (int i = 0; i < 48; i++) {
        int[] lengths = new int[PARTITIONS];
        for (int partition = 0; partition < PARTITIONS; partition++) {
          int most = random.nextInt(30) == 0 ? 300_000 : random.nextInt(5) == 0 ? 20_000 : 600;
          // Outputs of one shape make a mix-up pass every range check.
          lengths[partition] = partition == 2 ? 0 : i < 16 ? 500 : 1 + random.nextInt(most);
        }
        sound.add(Output.endingInZeroes(directory, i, ZEROES[i % ZEROES.length], lengths));
      }
      List<Output> damaged = sound.stream().skip(40).map(each -> each.damagedIn(3)).toList();
      return new Corpus(directory, sound, damaged);
    }
  }

  private final Corpus corpus;
  private final World world;
  private final SplittableRandom random;
  private final Weather weather;
  private final List<Owner> owners = new ArrayList<>();
  private final List<Task> tasks = new ArrayList<>();
  private final List<Task> killed = new ArrayList<>();
  private final boolean damages;

  /** With a service, no two outputs have the same name, as in Spark. */
  private final boolean hasService;

  private final List<Output> tampered = new ArrayList<>();
  private int rewrites;
  private int nextMapId;

  Scenario(long seed, Corpus corpus) {
    this.corpus = corpus;
    this.hasService = seed % 3 == 1;
    this.world = new World(seed, corpus.directory);
    this.random = world.random;
    this.weather = oneOf(Weather.CALM, Weather.ROUTINE, Weather.HOSTILE, Weather.HOSTILE);
    drawLimits(world.limits);
    this.damages = weather == Weather.HOSTILE && world.limits.checksums && random.nextBoolean();
  }

  /** Adds what happened to the tally, and returns a fingerprint of the run. */
  long run(Map<String, Long> tally) {
    for (int i = 1 + random.nextInt(3); i > 0; i--) {
      owners.add(world.addOwner());
    }
    if (hasService) {
      addService();
    }
    for (int i = oneOf(1, 1, 2); i > 0; i--) {
      world.addReducer();
    }
    for (int i = 2 + random.nextInt(12); i > 0; i--) {
      addOutput();
    }
    drawFaults(world.faults);
    for (int i = 3 + random.nextInt(10); i > 0; i--) {
      if (hasService && weather != Weather.CALM && random.nextBoolean()) {
        actOnService();
      }
      act();
      long most = oneOf(0L, 200 * Clock.MICROS, 2 * Clock.MILLIS, 5 * Clock.MILLIS, longPause());
      world.clock.advance(Duration.ofNanos(random.nextLong(most + 1)));
    }
    world.finish(tasks);
    judge();
    if (weather == Weather.HOSTILE) {
      recover();
    }
    count(tally);
    world.close();
    tampered.forEach(Scenario::delete);
    return world.clock.fingerprint();
  }

  private void addService() {
    Limits limits = world.limits;
    // An unanswered question keeps an ended owner in its seat, for longer than others wait.
    limits.driverAnswers |= weather != Weather.HOSTILE;
    Service service =
        world.addService((long) limits.pageBytes * limits.rails * oneOf(0, 10, 40, 9999, 9999));
    boolean confined = random.nextInt(4) == 0;
    for (Owner owner : owners) {
      owner.confined = confined;
      owner.beside(service, oneOf(1, 1, 2), oneOf("one", "one", "another"));
    }
  }

  private void actOnService() {
    Service service = world.services.get(0);
    int shuffleId = anyShuffle();
    switch (random.nextInt(weather == Weather.HOSTILE ? 7 : 4)) {
      case 0, 1 -> underReaders(shuffleId, this::endAnOwner);
      case 2 ->
          underReaders(
              shuffleId,
              () -> ifRunning(service, running -> running.unpin(oneOf(1L, Long.MAX_VALUE))));
      case 3 -> underReaders(shuffleId, () -> ifRunning(service, HostService::sweep));
      case 4 -> underReaders(shuffleId, service::stop);
      case 5 ->
          underReaders(
              shuffleId,
              () -> {
                service.stop();
                service.start();
              });
      default -> service.devices.forEach(this::unplug);
    }
  }

  private static void ifRunning(Service service, Consumer<HostService> action) {
    if (service.running != null) {
      action.accept(service.running);
    }
  }

  /** A new executor takes its place, and {@link #owners} has only those that live. */
  private void endAnOwner() {
    Owner ending = owners.remove(random.nextInt(owners.size()));
    ending.end();
    Owner next = world.addOwner();
    next.confined = ending.confined;
    owners.add(next.beside(world.services.get(0), 1, "one"));
  }

  private long longPause() {
    return weather == Weather.HOSTILE ? 10 * Clock.SECONDS : 20 * Clock.MILLIS;
  }

  private void drawLimits(Limits limits) {
    limits.rails = oneOf(1, 1, 2, 3);
    limits.messagesApart = random.nextBoolean();
    limits.pageBytes = oneOf(4096, 4096, 4096, 16384, 65536);
    limits.regionBytes = limits.pageBytes * oneOf(1, 4, 256);
    limits.pinnedBytes = (long) limits.pageBytes * limits.rails * oneOf(0, 3, 10, 40, 9999, 9999);
    limits.allowedBytes = (long) limits.pageBytes * limits.rails * oneOf(5, 9999, 9999, 9999);
    limits.paging = oneOf(Mode.NONE, Mode.NONE, Mode.ANY_OFFSET, Mode.PAGE_EDGE, Mode.PAGE_EDGE);
    limits.pagedBytes = (long) limits.pageBytes * oneOf(8, 9999, 9999);
    // A rail with a small MTU that joins late costs a retry.
    limits.mtuBytes = weather == Weather.CALM && limits.rails > 1 ? 4096 : oneOf(1024, 4096, 4096);
    limits.regions = oneOf(6, 17, 4096, 4096, 4096);
    limits.directoryBytes = oneOf(160L << 10, 1L << 30, 1L << 30);
    limits.windows = oneOf(1, 2, 4);
    limits.windowBytes = oneOf(4096, 16384, 131072) + 1;
    limits.cachedFiles = oneOf(1, 64, 64);
    limits.poolBytes = oneOf(256, 256, 256, 1024) << 10;
    limits.readAheadBytes = oneOf(1L, 50_000L, 1L << 30, 1L << 30);

    limits.driverAnswers = oneOf(false, true);
    limits.overflowBytes = oneOf(100_000L, 1L << 30, 1L << 30);
    limits.inMemoryBytes = oneOf(15_000L, 1L << 30, 1L << 30);
    limits.peers = oneOf(1, 2, 100, 100);
    limits.connects = oneOf(1, 16);
    limits.taskSlots = oneOf(1, 1, 4);
    limits.hasFallback = random.nextInt(3) > 0;
    limits.retryAfter = Duration.ofSeconds(oneOf(1, 30));
    limits.checksums = random.nextInt(3) == 0;
  }

  private void drawFaults(Faults faults) {
    faults.torn = weather == Weather.CALM ? 0 : oneOf(0.0, 0.0, 0.2);
    faults.stalled = weather == Weather.CALM ? 0 : oneOf(0.0, 0.0, 0.1, 0.9);
    if (weather == Weather.ROUTINE) {
      // Enough to have a peer staged, and together too short to miss any deadline.
      faults.stallsLeft = 8;
    }
    if (weather == Weather.HOSTILE) {
      faults.stallNanos = oneOf(faults.stallNanos, 3 * Limits.READ_TIMEOUT.toNanos() / 2);
      faults.late = oneOf(0.0, 0.005, 0.05);
      faults.lost = oneOf(0.0, 0.005, 0.05);
      faults.broken = oneOf(0.0, 0.005, 0.05);
      faults.refused = oneOf(0.0, 0.0, 0.1);
      faults.flipped = damages ? oneOf(0.0, 0.1) : 0;
    }
  }

  private void act() {
    int kinds = weather == Weather.CALM ? 6 : weather == Weather.ROUTINE ? 11 : 16;
    Owner owner = any(owners);
    int shuffleId = anyShuffle();
    switch (random.nextInt(kinds)) {
      case 0 -> addOutput();
      case 6 -> underReaders(shuffleId, () -> evict(owner, shuffleId));
      // The two shuffles share a slot of the directory, so one pushes the other out.
      case 7 -> underReaders(shuffleId, () -> addOutput(owner, shuffleId ^ DirectoryLayout.SLOTS));
      case 8 -> underReaders(shuffleId, () -> rewrite(owner, shuffleId));
      case 9 -> kill();
      case 10 -> underReaders(shuffleId, () -> owner.unpin(oneOf(1L, 50_000L, Long.MAX_VALUE)));
      case 11 -> underReaders(shuffleId, () -> remove(shuffleId));
      case 12 -> underReaders(shuffleId, owner::restart);
      case 13 -> unplug(any(owner.devices));
      case 14 -> tamper(owner, shuffleId);
      case 15 -> {
        if (world.reducers.size() > 1) {
          world.reducers.get(1).stop();
        }
      }
      default -> startTask(shuffleId);
    }
  }

  private void underReaders(int shuffleId, Runnable change) {
    startTask(random.nextBoolean() ? shuffleId : anyShuffle());
    world.clock.advance(Duration.ofNanos(random.nextLong(oneOf(2, 10, 50) * Clock.MILLIS)));
    change.run();
    startTask(shuffleId);
  }

  private void evict(Owner owner, int shuffleId) {
    owner.server.noteRead(shuffleId, Integer.MAX_VALUE);
    addOutput(owner, (shuffleId + 1) % SHUFFLES);
  }

  private int anyShuffle() {
    return random.nextInt(SHUFFLES);
  }

  private void addOutput() {
    addOutput(any(owners), anyShuffle());
  }

  private void addOutput(Owner owner, int shuffleId) {
    // No service hears of a migrated output, so it ends with its owner.
    if (random.nextInt(10) == 0 && (!hasService || weather == Weather.HOSTILE)) {
      owner.migrateIn(shuffleId, nextMapId++, anyOutput());
    } else {
      owner.commit(shuffleId, nextMapId++, anyOutput());
    }
  }

  private Output anyOutput() {
    if (damages) {
      return any(random.nextInt(8) == 0 ? corpus.damaged : corpus.sound);
    }
    return random.nextInt(8) == 0 ? any(corpus.sound).withoutChecksums() : any(corpus.sound);
  }

  private void rewrite(Owner owner, int shuffleId) {
    List<Owner.Name> names = owner.outputsOf(shuffleId);
    if (!hasService
        && !names.isEmpty()
        && (weather == Weather.HOSTILE || rewrites++ < ROUTINE_REWRITES)) {
      owner.commit(shuffleId, any(names).mapId(), anyOutput());
    }
  }

  /** The reducers may hear of it or not, and the outputs may be written again under their names. */
  private void remove(int shuffleId) {
    for (Owner owner : world.owners.values()) {
      List<Owner.Name> names = owner.outputsOf(shuffleId);
      owner.remove(shuffleId);
      if (random.nextBoolean() && !hasService) {
        names.forEach(name -> owner.commit(shuffleId, name.mapId(), anyOutput()));
      }
    }
    if (random.nextBoolean()) {
      any(world.reducers).fetcher.forget(shuffleId);
    }
  }

  /** Changes a new output's file behind its owner's back. A pinned one would not show a cut. */
  private void tamper(Owner owner, int shuffleId) {
    Output output = any(corpus.sound).copy();
    tampered.add(output);
    owner.hostIsShort = true;
    owner.confined |= hasService;
    owner.commit(shuffleId, nextMapId++, output);
    owner.hostIsShort = false;
    int length = output.bytes().length;
    Runnable cut =
        () -> world.cut(output, length - 1 - random.nextInt(Math.min(length, oneOf(200, length))));
    File file = output.paths().data().toFile();
    Runnable touch = () -> world.require(file.setLastModified(1), "cannot touch " + file);
    underReaders(shuffleId, oneOf(cut, cut, touch, () -> delete(output)));
  }

  private static void delete(Output output) {
    output.paths().data().toFile().delete();
  }

  private void unplug(Device device) {
    device.unplugged = true;
    world.clock.after(random.nextLong(20 * Clock.SECONDS), () -> device.unplugged = false);
  }

  private void kill() {
    if (!tasks.isEmpty()) {
      Task task = tasks.get(Math.max(0, tasks.size() - 1 - random.nextInt(2)));
      killed.add(task);
      task.end();
    }
  }

  private void startTask(int shuffleId) {
    int mask = random.nextBoolean() ? -1 : random.nextInt();
    // A range has no checksum, so nothing would stop a damaged one.
    int width = damages ? 1 : oneOf(1, 1, 1, 1, 2, 3, PARTITIONS);
    Task task = any(world.reducers).read(shuffleId, first -> (mask >> first & 1) != 0, width);
    task.waitsToBeCalled = random.nextBoolean();
    task.holdNanos = oneOf(0L, 0L, Clock.MILLIS, 2 * Clock.SECONDS);
    if (!tasks.isEmpty() && random.nextInt(4) == 0) {
      any(tasks).holdsOn = () -> !task.hasEnded();
    }
    tasks.add(task);
  }

  private void judge() {
    for (Task task : tasks) {
      boolean mayBeDamaged = damages || !world.cutFiles.isEmpty();
      world.require(mayBeDamaged || task.damaged.isEmpty(), "a sound block was called damaged");
      if (weather != Weather.HOSTILE && !task.handedBack.isEmpty()) {
        world.require(false, "blocks were handed back: " + task.handedBack.get(0).why());
      }
      boolean excused = weather == Weather.HOSTILE || killed.contains(task);
      world.require(excused || task.gotEverything(), "blocks are missing");
    }
    // A READ that races a commit may miss a part, and a snapshot that lacks one is distrusted.
    // A service that lacks room evicts even then.
    boolean mayRetry =
        weather != Weather.CALM
            || world.directoryReadRaced
            || (hasService && world.services.get(0).counter("evictions") > 0);
    for (Reducer reducer : world.reducers) {
      world.require(mayRetry || reducer.counter("retries") == 0, "a needless retry");
    }
  }

  /** One fetch may find a record outdated, and the next has the peer tried again. */
  private void recover() {
    world.faults = new Faults();
    world.clock.drain();
    owners.forEach(owner -> owner.commit(SHUFFLES, 0, corpus.sound.get(0)));
    for (int round = 0; round < 3; round++) {
      world.clock.advance(Duration.ofHours(1));
      if (world.finish(world.reducers.get(0).readAll(SHUFFLES)).gotEverything()) {
        return;
      }
    }
    world.require(false, "a peer is never used again");
  }

  private void count(Map<String, Long> tally) {
    for (String name : SimulationTest.REDUCER_EVENTS) {
      tally.merge(name, world.reducers.get(0).counter(name), Long::sum);
    }
    for (String name : SimulationTest.OWNER_EVENTS) {
      tally.merge(name, owners.get(0).counter(name), Long::sum);
    }
    tally.merge("refusedKeys", (long) owners.get(0).devices.get(0).refusedKeys, Long::sum);
    tally.merge("cutFiles", (long) world.cutFiles.size(), Long::sum);
    for (Task task : tasks) {
      tally.merge("handedBack", (long) task.handedBack.size(), Long::sum);
      tally.merge("damaged", (long) task.damaged.size(), Long::sum);
    }
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @SafeVarargs
  private <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
