package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** How the program around the reducer finds owners. Thread-safe. */
public interface PeerLookup {
  /** Gets a peer's encoded endpoint record. Never blocks. */
  CompletableFuture<byte[]> endpointRecordOf(PeerId peer);

  /** Runs what may wait for a name server. */
  Executor resolver();
}
