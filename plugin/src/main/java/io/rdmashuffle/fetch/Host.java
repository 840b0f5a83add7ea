package io.rdmashuffle.fetch;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** What the reducer needs from the program around it. Thread-safe. */
public interface Host {
  /** Gets a peer's encoded endpoint record. Never blocks. */
  CompletableFuture<byte[]> endpointRecordOf(PeerId peer);

  /** Runs what may block on a disk. */
  Executor disk();

  /** Names a new file for a large block. Called on a disk thread; the reducer deletes the file. */
  Path spillFile() throws IOException;
}
