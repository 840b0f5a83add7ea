package org.apache.spark.shuffle.rdma.cipher;

import io.rdmashuffle.util.Log;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Supplier;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.crypto.random.CryptoRandom;
import org.apache.commons.crypto.random.CryptoRandomFactory;
import org.apache.commons.crypto.utils.Utils;
import org.apache.commons.lang3.concurrent.ConcurrentUtils;
import org.apache.commons.lang3.concurrent.LazyInitializer;
import org.apache.spark.SparkEnv;
import org.apache.spark.security.CryptoStreamUtils;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * The application's key, and its choice of a cipher and of random numbers. An encrypted block is a
 * random initial counter, and then its bytes under AES in counter mode. Thread-safe.
 */
public final class IoEncryption {
  static final int COUNTER_BYTES = 16;

  private static final Log LOG = Log.of(IoEncryption.class);

  private final SecretKeySpec key;
  private final Properties settings;

  IoEncryption(byte[] key, Properties settings) {
    this.key = new SecretKeySpec(key, "AES");
    this.settings = settings;
  }

  /**
   * Gives null if Spark does not encrypt, or does so in another way, which is then left to it. Ask
   * on a task's thread: the cipher library keeps the class loader of the first thread that uses it,
   * and a job may bring its own cipher.
   */
  public static Supplier<@Nullable IoEncryption> onFirstUse(SparkEnv env, ShuffleFormat format) {
    if (!env.serializerManager().encryptionEnabled() || format.hasUnknownCipher()) {
      return () -> null;
    }
    LazyInitializer<Optional<IoEncryption>> once =
        new LazyInitializer<>() {
          @Override
          protected Optional<IoEncryption> initialize() {
            return ifLikeSparks(env);
          }
        };
    return () -> ConcurrentUtils.initializeUnchecked(once).orElse(null);
  }

  private static Optional<IoEncryption> ifLikeSparks(SparkEnv env) {
    try {
      Option<byte[]> key = env.securityManager().getIOEncryptionKey();
      IoEncryption ours = new IoEncryption(key.get(), CryptoStreamUtils.toCryptoConf(env.conf()));
      ours.requireThatSparkDecrypts(env);
      return Optional.of(ours);
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.warn("cipher", "This Spark encrypts in an unknown way, so its own streams run: " + e);
      return Optional.empty();
    }
  }

  private void requireThatSparkDecrypts(SparkEnv env) throws IOException {
    byte[] sample = new byte[100];
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    try (BlockEncryptor encryptor = new BlockEncryptor(this, 1)) {
      encryptor.write(0, sample, 0, sample.length, block);
    }
    try (InputStream sparks =
        env.serializerManager().wrapForEncryption(new ByteArrayInputStream(block.toByteArray()))) {
      if (!Arrays.equals(sparks.readAllBytes(), sample)) {
        throw new IOException("It decrypts a sample to other bytes");
      }
    }
  }

  KeyStream newKeyStream() throws IOException {
    return new KeyStream(Utils.getCipherInstance(ShuffleFormat.COUNTER_MODE, settings), key);
  }

  CryptoRandom newRandom() throws IOException {
    try {
      return CryptoRandomFactory.getCryptoRandom(settings);
    } catch (GeneralSecurityException e) {
      throw new IOException("There is no source of random numbers to encrypt with", e);
    }
  }
}
