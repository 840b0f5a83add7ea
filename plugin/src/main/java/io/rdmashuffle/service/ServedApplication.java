package io.rdmashuffle.service;

import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.serve.Charge;
import io.rdmashuffle.serve.Claim;
import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.ServerEvents;
import io.rdmashuffle.service.KnownShuffle.Use;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PoolJob;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One application's outputs on this host, and their server. Thread-safe.
 *
 * <p>An output costs only a record while its executor serves it. The others are offered to the
 * server, those that are being read first. That work runs on shared threads, one step at a time, so
 * applications take turns, and an output's offer never overtakes its removal.
 */
final class ServedApplication implements OutputFiles, ServerEvents {
  private static final Log LOG = Log.of(ServedApplication.class);

  /** Each disk thread may have to hold an index of this length. */
  private static final int MAX_PARTITIONS = 1 << 17;

  private static final Path NOWHERE = Path.of("/proc/self/no such map output");

  /** A name means nothing to another user. */
  record Key(int user, String name) {}

  final Key key;
  final Counters counters = new Counters();
  final OutputServer server;
  final EndpointRecord.Serving record;

  private final HostService service;
  private final FileAccess access;
  private final OutputCache cache;
  private final Map<Integer, KnownShuffle> shuffles = new HashMap<>();

  /** Those with outputs that are due, or readers that wait. */
  private final ArrayDeque<KnownShuffle> unsettled = new ArrayDeque<>();

  /** Steps that release something, and so go before any offer. */
  private final ArrayDeque<Runnable> releases = new ArrayDeque<>();

  private int executors;
  private int outputs;
  private boolean working;
  private boolean ended;
  private volatile long lastReadNanos;

  ServedApplication(HostService service, Key key, FileAccess access) throws IOException {
    this.service = service;
    this.key = key;
    this.access = access;
    this.lastReadNanos = now() - Message.Reading.LASTS.toNanos();
    this.cache =
        new OutputCache(new DescriptorCache(0, service.clock, access), 0, service.clock::nanoTime);
    this.server = new OutputServer(service.host, this, cache, counters, this);
    server.limitWindows(1);
    this.record = server.record("", 1);
  }

  /** Null if it has just ended. */
  synchronized @Nullable ServedExecutor join(OutputFiles files, long heapBytes) {
    executors += ended ? 0 : 1;
    return ended ? null : new ServedExecutor(this, files, heapBytes);
  }

  void add(ServedExecutor writer, Notice.Output notice) throws IOException {
    KnownOutput output;
    try {
      Paths paths = writer.files.of(notice.shuffleId(), notice.mapId());
      access.open(paths.index(), FileIdentity::of);
      // Before Linux 6.2 a file has another time while it is being pinned.
      output =
          new KnownOutput(writer, notice, access.open(paths.data(), FileIdentity::of).atAnyTime());
    } catch (NoSuchFileException removed) {
      return;
    }
    if (service.records.take(key.user, KnownOutput.HEAP_BYTES)) {
      keep(output);
    } else {
      LOG.warn(
          "records",
          "User %s has more map outputs than there is heap for, so some are not served. Raise --driver-memory."
              .formatted(key.user));
    }
    work();
  }

  private synchronized void keep(KnownOutput output) {
    KnownShuffle shuffle =
        shuffles.computeIfAbsent(output.notice.shuffleId(), id -> new KnownShuffle(id, now()));
    long mapId = output.notice.mapId();
    output.writer.outputs++;
    outputs++;
    KnownOutput earlier = shuffle.outputs.put(mapId, output);
    if (earlier != null) {
      forget(shuffle, earlier);
      if (earlier.file.equals(output.file)) {
        service.records.giveBack(key.user, KnownOutput.HEAP_BYTES);
      } else {
        retireLater(earlier);
      }
    }
    if (output.notice.hold() != Notice.Hold.EVICTED) {
      shuffle.noteWritten(now());
    }
    offerSoon(shuffle, output);
  }

  void leave(ServedExecutor writer) {
    synchronized (this) {
      executors--;
      writer.hasEnded = true;
      refundIfDone(writer);
      for (KnownShuffle shuffle : shuffles.values()) {
        shuffle.outputs.values().stream()
            .filter(output -> output.writer == writer)
            .forEach(output -> offerSoon(shuffle, output));
      }
    }
    work();
  }

  private void offerSoon(KnownShuffle shuffle, KnownOutput output) {
    Use use = shuffle.use(now());
    if (use == Use.BEING_READ
        ? output.needsService()
        : use == Use.AWAITS_READERS && output.isLikelyToBeRead()) {
      shuffle.due.add(output);
      unsettle(shuffle);
    }
  }

  private void unsettle(KnownShuffle shuffle) {
    if (!shuffle.isQueued) {
      shuffle.isQueued = true;
      unsettled.add(shuffle);
    }
  }

  @Override
  public void onReading(int shuffleId, Runnable ready) {
    boolean wasBeingRead = isBeingRead();
    lastReadNanos = now();
    List<Runnable> readyNow = List.of(ready);
    synchronized (this) {
      if (!wasBeingRead) {
        releases.add(service::shareOut);
      }
      KnownShuffle shuffle = shuffles.get(shuffleId);
      if (shuffle != null) {
        shuffle.noteRead(now());
        shuffle.waiting.add(ready);
        readyNow = shuffle.takeReady(now());
        if (!shuffle.due.isEmpty()) {
          unsettled.remove(shuffle);
          unsettled.addFirst(shuffle);
          shuffle.isQueued = true;
        }
      }
    }
    readyNow.forEach(Runnable::run);
    work();
  }

  @Override
  public boolean hasRoomForConnection(boolean optional) {
    return service.hasRoomForConnection(key.user, optional);
  }

  @Override
  public boolean admitsRequest() {
    return service.requests.take(key.user, 1);
  }

  @Override
  public void onRequestLeft() {
    service.requests.giveBack(key.user, 1);
  }

  /**
   * Releases the outputs whose files have gone, and with the last one and the last executor itself.
   */
  void sweep() {
    allOutputs().stream().filter(ServedApplication::hasGone).forEach(this::remove);
    synchronized (this) {
      shuffles.values().forEach(this::withdrawIfDormant);
      if (!ended && executors == 0 && outputs == 0) {
        ended = true;
        releases.add(() -> service.end(this));
      }
    }
    work();
  }

  /** Files can stay for days. A reader has them offered again. */
  private void withdrawIfDormant(KnownShuffle shuffle) {
    if (shuffle.wasOffered && shuffle.isDormant(now())) {
      shuffle.wasOffered = false;
      releases.add(() -> server.remove(shuffle.id));
    }
  }

  /**
   * Forgets all outputs if it has no executor, and has long had no reader. Returns whether it did.
   */
  synchronized boolean abandonIfDormant() {
    if (executors > 0
        || outputs == 0
        || !shuffles.values().stream().allMatch(shuffle -> shuffle.isDormant(now()))) {
      return false;
    }
    allOutputs().forEach(this::remove);
    return true;
  }

  private synchronized List<KnownOutput> allOutputs() {
    return shuffles.values().stream()
        .flatMap(shuffle -> shuffle.outputs.values().stream())
        .toList();
  }

  private static boolean hasGone(KnownOutput output) {
    try {
      return !FileIdentity.of(output.paths().data()).atAnyTime().equals(output.file);
    } catch (IOException deletedOrOutOfReach) {
      return true;
    }
  }

  private synchronized void remove(KnownOutput output) {
    KnownShuffle shuffle = shuffles.get(output.notice.shuffleId());
    if (shuffle == null || !shuffle.outputs.remove(output.notice.mapId(), output)) {
      return;
    }
    forget(shuffle, output);
    retireLater(output);
    if (shuffle.outputs.isEmpty()) {
      shuffles.remove(shuffle.id);
      releases.add(() -> server.remove(shuffle.id));
    }
  }

  /** The record stays charged until then, so that no user can queue steps without end. */
  private void retireLater(KnownOutput output) {
    releases.add(
        () -> {
          service.records.giveBack(key.user, KnownOutput.HEAP_BYTES);
          server.retire(output.notice.shuffleId(), output.notice.mapId());
        });
  }

  private void forget(KnownShuffle shuffle, KnownOutput output) {
    shuffle.due.remove(output);
    outputs--;
    output.writer.outputs--;
    refundIfDone(output.writer);
  }

  private void refundIfDone(ServedExecutor writer) {
    if (writer.hasEnded && writer.outputs == 0) {
      service.records.giveBack(key.user, writer.heapBytes);
    }
  }

  private synchronized boolean startsWork() {
    boolean starts = !working && !(releases.isEmpty() && unsettled.isEmpty());
    working |= starts;
    return starts;
  }

  /** If no thread can be started, the next sweep tries again. */
  private void work() {
    if (startsWork() && !PoolJob.start(service.steps, this::takeStep)) {
      synchronized (this) {
        working = false;
      }
    }
  }

  private void takeStep() {
    LOG.guard(() -> nextStep().run());
    synchronized (this) {
      working = false;
    }
    work();
  }

  private synchronized Runnable nextStep() {
    if (!releases.isEmpty()) {
      return releases.remove();
    }
    KnownShuffle shuffle = unsettled.element();
    List<Runnable> ready = shuffle.takeReady(now());
    if (shuffle.due.isEmpty()) {
      unsettled.remove().isQueued = false;
      shuffle.leastBytesWithoutRoom = Long.MAX_VALUE;
    }
    if (shuffle.due.isEmpty() || !ready.isEmpty()) {
      return () -> ready.forEach(Runnable::run);
    }
    KnownOutput output = shuffle.due.iterator().next();
    Claim claim = claimOf(shuffle, output);
    shuffle.wasOffered = true;
    return () -> {
      try {
        server.offer(shuffle.id, output.notice.mapId(), claim);
      } finally {
        offered(shuffle, output);
      }
    };
  }

  private Claim claimOf(KnownShuffle shuffle, KnownOutput output) {
    // A pin leaves the page charged to its writer's limit, and the kernel would kill that writer.
    // On tcp nothing is pinned.
    boolean mayPin = !output.notice.confined() || service.host.endpoint.pinningDevices() == 0;
    boolean searches = output.file.size() < shuffle.leastBytesWithoutRoom;
    boolean beingRead = shuffle.use(now()) == Use.BEING_READ;
    return new Claim(
        searches && mayPin,
        searches,
        lacking -> {
          boolean made = service.makeRoom(this, shuffle.id, beingRead, lacking);
          if (!made) {
            noteLackOfRoom(shuffle.id);
          }
          return made;
        });
  }

  /** Only now do its readers stop waiting for it. */
  private void offered(KnownShuffle shuffle, KnownOutput output) {
    boolean registered = server.isRegistered(shuffle.id, output.notice.mapId());
    synchronized (this) {
      shuffle.due.remove(output);
      if (shuffle.lacksRoom && !registered) {
        shuffle.leastBytesWithoutRoom = Math.min(shuffle.leastBytesWithoutRoom, output.file.size());
      }
    }
  }

  synchronized void noteLackOfRoom(int shuffleId) {
    KnownShuffle shuffle = shuffles.get(shuffleId);
    if (shuffle != null) {
      shuffle.lacksRoom = true;
    }
  }

  /** What its shuffles hold of the one budget that {@code part} takes from. */
  List<Holding> holdings(Charge part) {
    Map<Integer, Charge> charges = server.charges();
    List<Holding> holdings = new ArrayList<>();
    synchronized (this) {
      charges.forEach(
          (id, charge) -> {
            KnownShuffle shuffle = shuffles.get(id);
            if (shuffle != null && charge.amountOf(part) > 0) {
              holdings.add(
                  new Holding(
                      this, id, charge.amountOf(part), shuffle.use(now()), shuffle.lastUseNanos));
            }
          });
    }
    return holdings;
  }

  boolean isBeingRead() {
    return now() - lastReadNanos < Message.Reading.LASTS.toNanos();
  }

  /** Sets its part of what only readers need. */
  void limit(int windows, long indexBytes, int openFiles) {
    server.limitWindows(windows);
    cache.resize(indexBytes);
    cache.descriptors().resize(openFiles);
  }

  synchronized int executors() {
    return executors;
  }

  synchronized int outputs() {
    return outputs;
  }

  @Override
  public synchronized Paths of(int shuffleId, long mapId) {
    KnownShuffle shuffle = shuffles.get(shuffleId);
    KnownOutput output = shuffle == null ? null : shuffle.outputs.get(mapId);
    return output == null ? new Paths(NOWHERE, NOWHERE, null) : output.paths();
  }

  @Override
  public int maxPartitions() {
    return MAX_PARTITIONS;
  }

  void close() {
    server.close();
    cache.close();
  }

  private long now() {
    return service.clock.nanoTime();
  }
}
