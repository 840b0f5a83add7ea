package io.rdmashuffle.serve;

/** What a server asks of the program around it, and tells it. No call may block. Thread-safe. */
public interface ServerEvents {
  ServerEvents NONE = new ServerEvents() {};

  /** An optional connection is one that its reducer can do without. */
  default boolean hasRoomForConnection(boolean optional) {
    return true;
  }

  /** Whether one more request may wait. If so, {@link #onRequestLeft} follows. */
  default boolean admitsRequest() {
    return true;
  }

  default void onRequestLeft() {}

  /** A reducer says that it reads this shuffle, and waits until {@code ready} has run. */
  default void onReading(int shuffleId, Runnable ready) {
    ready.run();
  }

  /** An output that was pinned or paged no longer is. */
  default void onWithdrawn(int shuffleId, long mapId) {}
}
