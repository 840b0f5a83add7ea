package org.apache.spark.shuffle.rdma.decode;

import java.io.IOException;

/** Decoded bytes, a chunk at a time, in an array that each chunk overwrites. For one thread. */
interface DecodedChunks {
  /**
   * Decodes the next chunk to the start of {@link #array}, and gives its length, or 0 at the end.
   */
  int nextChunk() throws IOException;

  /** It may be another array after each chunk. */
  byte[] array();
}
