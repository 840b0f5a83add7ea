package io.rdmashuffle.service;

import io.rdmashuffle.protocol.Message;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One shuffle of an application, and which of its outputs are to be offered to the server. The
 * application's lock guards it.
 */
final class KnownShuffle {
  /** From the first to give way to the last. */
  enum Use {
    IDLE,
    AWAITS_READERS,
    BEING_READ
  }

  /** A shuffle that nobody has written or read for so long is dormant. */
  private static final long DORMANT_NANOS = Duration.ofMinutes(10).toNanos();

  private static final long READ_NANOS = Message.Reading.LASTS.toNanos();

  final int id;
  final Map<Long, KnownOutput> outputs = new HashMap<>();
  final Set<KnownOutput> due = new LinkedHashSet<>();

  /** Reducers that wait until nothing is due. */
  final List<Runnable> waiting = new ArrayList<>();

  boolean isQueued;

  /** Whether the server may hold something of it. */
  boolean wasOffered;

  /** Whether an output has found no room, or lost it, since all were last due. */
  boolean lacksRoom;

  /** Of the outputs that are due now, none this long need look for room. */
  long leastBytesWithoutRoom = Long.MAX_VALUE;

  private boolean wasRead;
  private boolean writtenSinceRead;
  long lastUseNanos;
  private long firstReadNanos;
  private long lastReadNanos;
  private long allDueNanos;

  KnownShuffle(int id, long now) {
    this.id = id;
    this.lastUseNanos = now;
  }

  void noteWritten(long now) {
    writtenSinceRead = true;
    lastUseNanos = now;
  }

  /**
   * Its first reader makes all outputs due, and so does a later one now and then while some lack
   * room.
   */
  void noteRead(long now) {
    boolean first = use(now) != Use.BEING_READ;
    firstReadNanos = first ? now : firstReadNanos;
    if (first || (lacksRoom && now - allDueNanos >= READ_NANOS)) {
      outputs.values().stream().filter(KnownOutput::needsService).forEach(due::add);
      allDueNanos = now;
      lacksRoom = false;
      leastBytesWithoutRoom = Long.MAX_VALUE;
    }
    wasRead = true;
    writtenSinceRead = false;
    lastReadNanos = now;
    lastUseNanos = now;
  }

  Use use(long now) {
    if (wasRead && now - lastReadNanos < READ_NANOS) {
      return Use.BEING_READ;
    }
    return writtenSinceRead && !isDormant(now) ? Use.AWAITS_READERS : Use.IDLE;
  }

  boolean isDormant(long now) {
    return now - lastUseNanos >= DORMANT_NANOS;
  }

  /** The readers that need wait no longer. They leave {@link #waiting}. */
  List<Runnable> takeReady(long now) {
    if (!due.isEmpty() && now - firstReadNanos < Message.Reading.LONGEST_WAIT.toNanos()) {
      return List.of();
    }
    List<Runnable> ready = List.copyOf(waiting);
    waiting.clear();
    return ready;
  }
}
