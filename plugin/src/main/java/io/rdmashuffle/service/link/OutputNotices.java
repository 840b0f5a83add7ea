package io.rdmashuffle.service.link;

import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.Notice.Hold;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** An executor's outputs, and which of them the service has yet to be told of. Thread-safe. */
final class OutputNotices {
  private static final int MAX_BATCH = 512;

  private record Name(int shuffleId, long mapId) {}

  private record State(Hold hold, boolean hasChecksums) {}

  private final Map<Integer, Map<Long, State>> shuffles = new HashMap<>();
  private final Set<Name> untold = new LinkedHashSet<>();
  private boolean hasListener;
  private boolean closed;

  synchronized void committed(int shuffleId, long mapId, Hold hold, boolean hasChecksums) {
    shuffles
        .computeIfAbsent(shuffleId, unused -> new HashMap<>())
        .put(mapId, new State(hold, hasChecksums));
    if (hasListener) {
      untold.add(new Name(shuffleId, mapId));
      notifyAll();
    }
  }

  synchronized void withdrawn(int shuffleId, long mapId) {
    State state = shuffles.getOrDefault(shuffleId, Map.of()).get(mapId);
    if (state != null) {
      committed(shuffleId, mapId, Hold.EVICTED, state.hasChecksums);
    }
  }

  /** The service needs no notice of this, since it watches the files. */
  synchronized void removed(int shuffleId) {
    Map<Long, State> outputs = shuffles.remove(shuffleId);
    if (outputs != null) {
      outputs.keySet().forEach(mapId -> untold.remove(new Name(shuffleId, mapId)));
    }
  }

  /** A new service is told of all outputs. */
  synchronized void setListener(boolean present) {
    hasListener = present;
    untold.clear();
    if (present) {
      shuffles.forEach(
          (id, outputs) -> outputs.keySet().forEach(mapId -> untold.add(new Name(id, mapId))));
    }
  }

  /**
   * Returns when something is to be told, or after this time. False once it is closed and all has
   * been taken.
   */
  @SuppressWarnings(
      "WaitNotInLoop") // An early return only makes the caller look at its connection sooner.
  synchronized boolean await(Duration most) throws InterruptedException {
    if (untold.isEmpty() && !closed) {
      wait(most.toMillis());
    }
    return !closed || !untold.isEmpty();
  }

  synchronized boolean isEmpty() {
    return untold.isEmpty();
  }

  synchronized List<Notice.Output> take(boolean confined) {
    List<Notice.Output> notices = new ArrayList<>();
    for (Iterator<Name> each = untold.iterator();
        each.hasNext() && notices.size() < MAX_BATCH;
        each.remove()) {
      Name name = each.next();
      State state =
          Objects.requireNonNull(shuffles.getOrDefault(name.shuffleId, Map.of()).get(name.mapId));
      notices.add(
          new Notice.Output(name.shuffleId, name.mapId, state.hold, state.hasChecksums, confined));
    }
    return notices;
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }
}
