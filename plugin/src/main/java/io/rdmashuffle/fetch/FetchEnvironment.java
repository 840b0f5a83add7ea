package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.buffer.SpillSpace;
import io.rdmashuffle.fetch.peer.PeerLookup;
import java.util.concurrent.Executor;

/** What the reducer needs from the program around it. Thread-safe. */
public interface FetchEnvironment extends PeerLookup, SpillSpace {
  /** Takes over the serial executor from a thread that has run its turn. Nothing blocks it. */
  Executor relief();
}
