package io.rdmashuffle.it.features;

import java.io.Serializable;
import java.util.Iterator;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A point that several tasks of one executor must all reach before any of them goes on. */
record Meeting(String id, int tasks, Action whileAllWait) implements Serializable {
  private static final Map<String, CyclicBarrier> BARRIERS = new ConcurrentHashMap<>();

  interface Action extends Runnable, Serializable {}

  static Meeting of(int tasks) {
    return of(tasks, () -> {});
  }

  static Meeting of(int tasks, Action whileAllWait) {
    return new Meeting(UUID.randomUUID().toString(), tasks, whileAllWait);
  }

  void attend() {
    try {
      BARRIERS
          .computeIfAbsent(id, unused -> new CyclicBarrier(tasks, whileAllWait))
          .await(2, TimeUnit.MINUTES);
    } catch (InterruptedException | BrokenBarrierException | TimeoutException e) {
      throw new IllegalStateException("Not all of " + tasks + " tasks got this far", e);
    }
  }

  /** The same rows. The task attends once it has taken them all. */
  <T> Iterator<T> afterAll(Iterator<T> rows) {
    return after(Long.MAX_VALUE, rows);
  }

  /** The same rows. The task attends once it has taken so many, or all if there are fewer. */
  <T> Iterator<T> after(long count, Iterator<T> rows) {
    return new Iterator<>() {
      private long taken;
      private boolean attended;

      @Override
      public boolean hasNext() {
        if (!attended && (taken >= count || !rows.hasNext())) {
          attended = true;
          attend();
        }
        return rows.hasNext();
      }

      @Override
      public T next() {
        taken++;
        return rows.next();
      }
    };
  }
}
