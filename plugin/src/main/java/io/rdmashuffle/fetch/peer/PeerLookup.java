package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** How the program around the reducer finds owners. Thread-safe. */
public interface PeerLookup {
  /** Gets a peer's encoded endpoint record. Never blocks. */
  CompletableFuture<byte[]> endpointRecordOf(PeerId peer);

  /**
   * The same, to learn of a host service. It must not hold up the lookups that connecting waits
   * for.
   */
  default CompletableFuture<byte[]> endpointRecordAgain(PeerId peer) {
    return endpointRecordOf(peer);
  }

  /** Runs what may wait for a name server. */
  Executor resolver();

  /** Whether the endpoint record of an executor that has ended can still be had. */
  default boolean recordsOutliveOwners() {
    return false;
  }

  /** Asked before connecting, since an owner's address may be silent, or another's by now. */
  default CompletableFuture<Boolean> hasEnded(PeerId peer) {
    return CompletableFuture.completedFuture(false);
  }

  /** Asked after connecting has failed: whether the owner has ended, or has been told to. */
  default CompletableFuture<Boolean> isEnding(PeerId peer) {
    return CompletableFuture.completedFuture(false);
  }
}
