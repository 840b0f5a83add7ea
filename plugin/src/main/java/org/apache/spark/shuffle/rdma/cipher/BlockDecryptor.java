package org.apache.spark.shuffle.rdma.cipher;

import io.rdmashuffle.util.BulkInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * Decrypts one reader's blocks, one after the other, with one cipher. One thread reads, and any
 * thread may {@link #free} it.
 */
public final class BlockDecryptor {
  private final IoEncryption encryption;
  private @Nullable KeyStream keyStream;
  private boolean freed;

  public BlockDecryptor(IoEncryption encryption) {
    this.encryption = encryption;
  }

  /** A block's plain bytes. Those of the block before are no longer read. */
  public InputStream open(InputStream block) throws IOException {
    byte[] counter = block.readNBytes(IoEncryption.COUNTER_BYTES);
    if (counter.length < IoEncryption.COUNTER_BYTES) {
      throw new EOFException("An encrypted block ends inside its initial counter");
    }
    KeyStream stream = keyStream();
    stream.seek(counter, 0);
    return new Plain(block, stream);
  }

  private synchronized KeyStream keyStream() throws IOException {
    if (freed) {
      throw new IOException("The cipher is closed");
    }
    keyStream = keyStream != null ? keyStream : encryption.newKeyStream();
    return keyStream;
  }

  /** A cipher may hold native memory. */
  public synchronized void free() {
    freed = true;
    if (keyStream != null) {
      keyStream.close();
    }
  }

  private static final class Plain extends BulkInputStream {
    private final InputStream block;
    private final KeyStream stream;

    Plain(InputStream block, KeyStream stream) {
      this.block = block;
      this.stream = stream;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int count = block.read(into, offset, length);
      stream.apply(into, offset, Math.max(0, count), into, offset);
      return count;
    }

    @Override
    public int available() throws IOException {
      return block.available();
    }
  }
}
