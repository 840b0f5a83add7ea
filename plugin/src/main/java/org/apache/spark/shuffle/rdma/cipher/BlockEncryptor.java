package org.apache.spark.shuffle.rdma.cipher;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.commons.crypto.random.CryptoRandom;

/**
 * Encrypts the blocks of one map task, whose bytes may come in turns. Each block has a random
 * counter of its own, and its position only moves on, so no key stream is used twice. For one
 * thread.
 */
public final class BlockEncryptor implements AutoCloseable {
  private static final int CHUNK_BYTES = 8 << 10;

  private final byte[][] counters;
  private final long[] positions;
  private final byte[] chunk = new byte[CHUNK_BYTES];
  private final CryptoRandom random;
  private final KeyStream keyStream;
  private int current = -1;

  public BlockEncryptor(IoEncryption encryption, int blocks) throws IOException {
    this.counters = new byte[blocks][];
    this.positions = new long[blocks];
    this.random = encryption.newRandom();
    this.keyStream = encryption.newKeyStream();
  }

  /** Writes the next bytes of a block, and its counter before the first. */
  public void write(int block, byte[] bytes, int offset, int length, OutputStream out)
      throws IOException {
    if (block != current) {
      keyStream.seek(counterOf(block, out), positions[block]);
      current = block;
    }
    for (int done = 0; done < length; done += CHUNK_BYTES) {
      int count = Math.min(CHUNK_BYTES, length - done);
      positions[block] += count;
      keyStream.apply(bytes, offset + done, count, chunk, 0);
      out.write(chunk, 0, count);
    }
  }

  private byte[] counterOf(int block, OutputStream out) throws IOException {
    if (counters[block] == null) {
      byte[] counter = new byte[IoEncryption.COUNTER_BYTES];
      random.nextBytes(counter);
      counters[block] = counter;
      out.write(counter);
    }
    return counters[block];
  }

  @Override
  public void close() throws IOException {
    try (random) {
      keyStream.close();
    }
  }
}
