package org.apache.spark.shuffle.rdma.cipher;

import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.Key;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import org.apache.commons.crypto.cipher.CryptoCipher;

/**
 * AES in counter mode, which encrypts and decrypts alike and can start at any byte. Synchronized,
 * since closing may free native memory and may come from another thread.
 */
final class KeyStream implements AutoCloseable {
  private static final Log LOG = Log.of(KeyStream.class);

  /** OpenSSL's binding copies both arrays whole in each call, so it is given only these. */
  private final byte[] input = new byte[4 << 10];

  private final byte[] output = new byte[input.length];
  private final CryptoCipher cipher;
  private final Key key;
  private final byte[] counter = new byte[IoEncryption.COUNTER_BYTES];
  private boolean closed;

  KeyStream(CryptoCipher cipher, Key key) {
    this.cipher = cipher;
    this.key = key;
  }

  /** Turns to a position in the block that has this initial counter. */
  synchronized void seek(byte[] initialCounter, long position) throws IOException {
    requireOpen();
    ByteBuffer initial = ByteBuffer.wrap(initialCounter);
    long high = initial.getLong();
    long low = initial.getLong();
    long sum = low + position / counter.length;
    ByteBuffer.wrap(counter)
        .putLong(high + (Long.compareUnsigned(sum, low) < 0 ? 1 : 0))
        .putLong(sum);
    try {
      cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(counter));
    } catch (GeneralSecurityException e) {
      throw new IOException("The cipher does not start", e);
    }
    apply(counter, 0, (int) (position % counter.length), counter, 0);
  }

  /** The two ranges may be the same. */
  synchronized void apply(byte[] from, int offset, int length, byte[] to, int at)
      throws IOException {
    requireOpen();
    try {
      for (int done = 0; done < length; done += input.length) {
        int count = Math.min(input.length, length - done);
        System.arraycopy(from, offset + done, input, 0, count);
        if (cipher.update(input, 0, count, output, 0) != count) {
          throw new IOException("The cipher holds bytes back");
        }
        System.arraycopy(output, 0, to, at + done, count);
      }
    } catch (GeneralSecurityException e) {
      throw new IOException("The cipher has failed", e);
    }
  }

  private void requireOpen() throws IOException {
    if (closed) {
      throw new IOException("The cipher is closed");
    }
  }

  @Override
  public synchronized void close() {
    try (CryptoCipher open = closed ? null : cipher) {
      closed = true;
    } catch (IOException e) {
      LOG.debug("Cannot close a cipher: " + e);
    }
  }
}
