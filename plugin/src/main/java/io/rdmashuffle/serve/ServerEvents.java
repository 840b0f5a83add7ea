package io.rdmashuffle.serve;

/** What a server asks of the program around it, and tells it. No call may block. Thread-safe. */
public interface ServerEvents {
  ServerEvents NONE = new ServerEvents() {};

  default boolean hasRoomForConnection() {
    return true;
  }

  /** A reducer says that it reads this shuffle, and waits until {@code ready} has run. */
  default void onReading(int shuffleId, Runnable ready) {
    ready.run();
  }

  /** An output that was pinned or paged no longer is. */
  default void onWithdrawn(int shuffleId, long mapId) {}
}
