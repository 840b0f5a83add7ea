package io.rdmashuffle.service;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.serve.Charge;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;

/**
 * The applications that one host serves. Whoever runs it calls {@link #sweep} every moment.
 * Thread-safe.
 */
public final class HostService implements AutoCloseable {
  private static final Log LOG = Log.of(HostService.class);

  /** Each takes up to 4 KiB of heap. */
  private static final int MAX_WAITING_REQUESTS = 16_384;

  final ServeHost host;
  final Scheduler clock;
  final Executor steps;
  final Quota records;
  final Quota requests = new Quota(MAX_WAITING_REQUESTS);

  private final ServiceLimits limits;
  private final Quota admissions;
  private final Map<ServedApplication.Key, ServedApplication> byKey = new HashMap<>();

  /** Transport threads read it. It keeps one that has ended until that has released everything. */
  private final List<ServedApplication> applications = new CopyOnWriteArrayList<>();

  /** The totals of the applications that have ended. */
  private final Counters ofEnded = new Counters();

  private boolean closed;

  /**
   * The host stays the caller's, to close after this.
   *
   * @param steps registers and releases, apart from the disk threads, whose queue can be long
   */
  public HostService(ServeHost host, Executor steps, ServiceLimits limits) {
    this.host = host;
    this.clock = host.endpoint.scheduler();
    this.steps = steps;
    this.limits = limits;
    this.records = new Quota(limits.recordBytes());
    this.admissions = new Quota(limits.applications());
  }

  /**
   * Admits an executor to its application, which starts with its first one.
   *
   * @param access opens only this user's files
   * @param heapBytes what {@code files} takes
   * @throws IOException with the remedy, if the user has its part of the service already
   */
  public synchronized ServedExecutor join(
      int user, String name, FileAccess access, OutputFiles files, long heapBytes)
      throws IOException {
    if (closed) {
      throw new IOException("It is stopping.");
    }
    if (!records.take(user, heapBytes)) {
      throw new IOException(
          "User %s has as many map outputs as it has heap for. Raise its --driver-memory."
              .formatted(user));
    }
    ServedApplication.Key key = new ServedApplication.Key(user, name);
    ServedApplication known = byKey.get(key);
    ServedExecutor writer = known == null ? null : known.join(files, heapBytes);
    try {
      return writer != null
          ? writer
          : Objects.requireNonNull(start(key, access).join(files, heapBytes));
    } catch (IOException | RuntimeException e) {
      records.giveBack(user, heapBytes);
      throw e;
    }
  }

  private ServedApplication start(ServedApplication.Key key, FileAccess access) throws IOException {
    if (!admissions.take(key.user(), 1)) {
      throw new IOException(
          "User %s has its part of %s applications. Those that have ended give way after ten minutes."
              .formatted(key.user(), limits.applications()));
    }
    ServedApplication application;
    try {
      application = new ServedApplication(this, key, access);
    } catch (IOException | RuntimeException e) {
      admissions.giveBack(key.user(), 1);
      throw e;
    }
    byKey.put(key, application);
    applications.add(application);
    LOG.info("Serving %s of user %s".formatted(key.name(), key.user()));
    return application;
  }

  void end(ServedApplication application) {
    application.close();
    synchronized (this) {
      byKey.remove(application.key, application);
      applications.remove(application);
      for (Counter counter : Counter.values()) {
        ofEnded.add(
            counter, counter.kind == Counter.Kind.TOTAL ? application.counters.get(counter) : 0);
      }
    }
    admissions.giveBack(application.key.user(), 1);
    LOG.info("Released %s".formatted(application.key.name()));
  }

  /** Releases what has been deleted. It looks at every output's file, and blocks for that. */
  public void sweep() {
    // Under the lock, so that none is found without executors while it gets its first.
    List<ServedApplication> all;
    synchronized (this) {
      all = List.copyOf(applications);
    }
    Set<Integer> relieved = new HashSet<>();
    for (ServedApplication application : all) {
      int user = application.key.user();
      // Files that nobody deletes must not keep the user's next applications out. The oldest goes
      // first.
      if ((admissions.isNearlySpent(user) || records.isNearlySpent(user))
          && !relieved.contains(user)
          && application.abandonIfDormant()) {
        relieved.add(user);
      }
      application.sweep();
    }
    shareOut();
  }

  /**
   * Divides the windows and the caches among the users who are reading, and then among their
   * applications.
   */
  void shareOut() {
    Map<Integer, Long> readByUser =
        applications.stream()
            .filter(ServedApplication::isBeingRead)
            .collect(Collectors.groupingBy(each -> each.key.user(), Collectors.counting()));
    for (ServedApplication application : applications) {
      int parts = (int) (readByUser.size() * readByUser.getOrDefault(application.key.user(), 0L));
      if (parts > 0 && application.isBeingRead()) {
        application.limit(
            host.options.windows() / parts,
            limits.indexBytes() / parts,
            limits.openFiles() / parts);
      } else {
        application.limit(1, 0, 0);
      }
    }
  }

  /** Optional ones leave half of what a user can have to reducers that have none yet. */
  boolean hasRoomForConnection(int user, boolean optional) {
    long held = 1;
    long total = 1;
    for (ServedApplication application : applications) {
      long open = application.counters.get(Counter.CONNECTIONS_ACCEPTED);
      held += application.key.user() == user ? open : 0;
      total += open;
    }
    return Quota.allows(optional ? 3 * held : held, total, limits.connections());
  }

  /** Returns whether others have given way, in the first budget that is lacking. */
  boolean makeRoom(ServedApplication claimant, int shuffleId, boolean beingRead, Charge lacking) {
    Charge part = lacking.firstPart();
    Map<Holding, Long> chosen =
        EvictionPolicy.choose(holdings(part), claimant, shuffleId, beingRead, part);
    chosen.forEach((holding, amount) -> evict(holding, part.scaledTo(amount)));
    return !chosen.isEmpty();
  }

  /**
   * For a host that is short of memory: unpins this much if there is, the least needed first, and
   * returns how much.
   */
  public long unpin(long bytes) {
    Charge pinned = new Charge(1, 0, 0, 0);
    List<Holding> inOrder = new ArrayList<>(holdings(pinned));
    inOrder.sort(Comparator.comparing(Holding::use).thenComparingLong(each -> -each.amount()));
    long unpinned = 0;
    for (int i = 0; i < inOrder.size() && unpinned < bytes; i++) {
      long amount = Math.min(bytes - unpinned, inOrder.get(i).amount());
      evict(inOrder.get(i), pinned.scaledTo(amount));
      unpinned += amount;
    }
    ofEnded.add(Counter.UNPINNED_BYTES, unpinned);
    return unpinned;
  }

  private List<Holding> holdings(Charge part) {
    return applications.stream()
        .flatMap(application -> application.holdings(part).stream())
        .toList();
  }

  private static void evict(Holding holding, Charge amount) {
    holding.application().server.giveUp(holding.shuffleId(), amount);
    holding.application().noteLackOfRoom(holding.shuffleId());
  }

  /** An owner's counter, over all applications. */
  public synchronized long count(Counter counter) {
    return switch (counter) {
      case PINNED_BUDGET -> host.options.maxPinnedBytes();
      case UNEXPECTED_ERRORS -> ofEnded.get(counter);
      default ->
          ofEnded.get(counter)
              + applications.stream().mapToLong(each -> each.counters.get(counter)).sum();
    };
  }

  public int applications() {
    return applications.size();
  }

  public int executors() {
    return applications.stream().mapToInt(ServedApplication::executors).sum();
  }

  public long outputs() {
    return applications.stream().mapToLong(ServedApplication::outputs).sum();
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    applications.forEach(ServedApplication::close);
  }
}
