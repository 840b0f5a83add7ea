package io.rdmashuffle.fetch.buffer;

import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Executor;

/** What the buffers need for blocks that leave the pool. Thread-safe. */
public interface SpillSpace {
  /** Runs what may block on a disk, or on the allocation of memory. */
  Executor disk();

  /** For blocks that find no room in the pool. Called on a disk thread. */
  ByteBufAllocator allocator();

  /** Names a new file for a large block. Called on a disk thread; the reducer deletes the file. */
  Path spillFile() throws IOException;
}
