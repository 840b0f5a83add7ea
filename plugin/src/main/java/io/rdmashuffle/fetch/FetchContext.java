package io.rdmashuffle.fetch;

import io.rdmashuffle.block.BatchVerifier;
import io.rdmashuffle.fetch.buffer.BufferPool;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.fetch.peer.PeerTable;
import io.rdmashuffle.util.Counters;
import io.rdmashuffle.util.SerialExecutor;
import io.rdmashuffle.util.SerialTimers;

/** What all fetches of one executor share. */
record FetchContext(
    PeerTable peers,
    BlockLocator locator,
    BufferPool pool,
    BatchVerifier verifier,
    PeerOptions options,
    SerialTimers timers,
    Counters counters) {
  SerialExecutor serial() {
    return timers.serial();
  }
}
