package io.rdmashuffle.simulation;

import io.rdmashuffle.util.Scheduler;
import java.time.Duration;
import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;

/** Virtual time. Everything in a simulation runs from this queue, on one thread. */
final class Clock {
  static final long MICROS = 1_000;
  static final long MILLIS = 1_000_000;
  static final long SECONDS = 1_000_000_000;

  /** More events than any healthy run has between two calls: a livelock. */
  private static final int MAX_EVENTS = 5_000_000;

  private static final class Event implements Comparable<Event> {
    final long nanos;
    final long order;
    Runnable task;

    Event(long nanos, long order, Runnable task) {
      this.nanos = nanos;
      this.order = order;
      this.task = task;
    }

    @Override
    public int compareTo(Event other) {
      return nanos != other.nanos
          ? Long.compare(nanos, other.nanos)
          : Long.compare(order, other.order);
    }
  }

  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private long now;
  private long scheduled;

  long now() {
    return now;
  }

  /** Equal in two runs that did the same. */
  long fingerprint() {
    return 31 * now + scheduled;
  }

  /** Returns what cancels the task. */
  Runnable after(long nanos, Runnable task) {
    Event event = new Event(now + nanos, scheduled++, task);
    events.add(event);
    return () -> event.task = null;
  }

  /** Returns false if nothing is left to run, or the time is up, before the condition holds. */
  boolean runUntil(BooleanSupplier condition, Duration limit) {
    long end = now + limit.toNanos();
    for (int count = 0; !condition.getAsBoolean(); count++) {
      if (events.isEmpty() || events.peek().nanos > end) {
        return false;
      }
      if (count == MAX_EVENTS) {
        throw new AssertionError("The simulation is busy for ever");
      }
      Event next = events.remove();
      if (next.task != null) {
        now = next.nanos;
        next.task.run();
      }
    }
    return true;
  }

  void advance(Duration time) {
    long end = now + time.toNanos();
    runUntil(() -> false, time);
    now = end;
  }

  /** Runs until nothing is left, not even a timer. */
  void drain() {
    if (!runUntil(events::isEmpty, Duration.ofDays(1))) {
      throw new AssertionError("Timers still run after a day");
    }
  }

  /** One endpoint's view, whose timers end when it closes. */
  Scheduler scheduler() {
    return new Scheduler() {
      private boolean closed;

      @Override
      public long nanoTime() {
        return now;
      }

      @Override
      public Runnable schedule(Runnable task, long delayNanos) {
        return after(
            delayNanos,
            () -> {
              if (!closed) {
                task.run();
              }
            });
      }

      @Override
      public void close() {
        closed = true;
      }
    };
  }
}
