package org.apache.spark.shuffle.rdma.cipher;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.crypto.cipher.CryptoCipher;
import org.apache.commons.crypto.random.CryptoRandom;
import org.apache.commons.crypto.utils.Utils;
import org.apache.spark.SparkConf;
import org.apache.spark.security.CryptoStreamUtils;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BlockCipherTest {
  private static final int BLOCKS = 5;
  private static final String SETTINGS = "spark.io.encryption.commons.config.";

  private final Random random = new Random(3);
  private final SparkConf conf = new SparkConf(false);
  private byte[] key = bytes(16);

  @ParameterizedTest
  @ValueSource(ints = {16, 24, 32})
  void sparkDecryptsBlocksThatWereWrittenInTurns(int keyBytes) throws IOException {
    key = bytes(keyBytes);
    assertThatSparkDecrypts();
  }

  @Test
  void theConfiguredRandomNumbersAreUsedAndACounterMayOverflow() throws IOException {
    conf.set(SETTINGS + "secure.random.classes", NearlyAllOnes.class.getName());

    for (byte[] block : assertThatSparkDecrypts()) {
      assertThat(block).startsWith(-1, -1, -1, -1);
    }
  }

  /** Counters that soon carry through all of their bytes. */
  public static final class NearlyAllOnes implements CryptoRandom {
    public NearlyAllOnes(Properties unused) {}

    @Override
    public void nextBytes(byte[] bytes) {
      for (int i = 0; i < bytes.length; i++) {
        bytes[i] = (byte) (i % 16 == 15 ? 7 : -1);
      }
    }

    @Override
    public void close() {}
  }

  @Test
  void theConfiguredCipherIsUsed() {
    conf.set(SETTINGS + "cipher.classes", "com.example.Absent");

    assertThatIOException()
        .isThrownBy(() -> new BlockEncryptor(encryption(), 1))
        .withMessageContaining("com.example.Absent");
  }

  /** Zeroes encrypt to the key stream itself. */
  @Test
  void noKeyStreamIsUsedTwiceInOrAmongTasks() throws IOException {
    Set<ByteBuffer> seen = new HashSet<>();
    for (int task = 0; task < 3; task++) {
      for (byte[] block :
          encryptInTurns(Stream.generate(() -> new byte[64_000]).limit(BLOCKS).toList())) {
        assertThat(block).hasSize(64_016);
        for (int at = 0; at < block.length; at += 16) {
          assertThat(seen.add(ByteBuffer.wrap(block, at, 16))).isTrue();
        }
      }
    }
  }

  @Test
  void decryptsSparksBlocksInReadsOfAnyLength() throws IOException {
    BlockDecryptor decryptor = new BlockDecryptor(encryption());
    for (int length : new int[] {0, 1, 15, 16, 17, 100_000, 3}) {
      byte[] plain = bytes(length);
      ByteArrayOutputStream block = new ByteArrayOutputStream();
      try (OutputStream sparks = CryptoStreamUtils.createCryptoOutputStream(block, conf, key)) {
        sparks.write(plain);
      }
      InputStream in = decryptor.open(new ByteArrayInputStream(block.toByteArray()));
      byte[] read = new byte[length];
      for (int done = 0; done < length; ) {
        read[done++] = (byte) in.read();
        int count = Math.min(length - done, random.nextInt(1 << random.nextInt(16)));
        assertThat(in.readNBytes(read, done, count)).isEqualTo(count);
        done += count;
      }
      assertThat(read).isEqualTo(plain);
      assertThat(in.read()).isEqualTo(-1);
    }
  }

  @Test
  void aBlockThatIsCutShortAndAFreedCipherAreErrors() throws IOException {
    BlockDecryptor decryptor = new BlockDecryptor(encryption());
    assertThatIOException()
        .isThrownBy(() -> decryptor.open(new ByteArrayInputStream(new byte[15])));

    InputStream in = decryptor.open(new ByteArrayInputStream(new byte[99]));
    decryptor.free();
    assertThatIOException().isThrownBy(in::read).withMessageContaining("closed");
  }

  /** OpenSSL's binding copies whole arrays, however few of their bytes a call names. */
  @Test
  void theCipherNeverSeesALargeArray() throws IOException {
    CryptoCipher real = Utils.getCipherInstance(ShuffleFormat.COUNTER_MODE, new Properties());
    List<Integer> lengths = new ArrayList<>();
    InvocationHandler watching =
        (proxy, method, arguments) -> {
          for (Object argument : arguments == null ? new Object[0] : arguments) {
            if (argument instanceof byte[] array) {
              lengths.add(array.length);
            }
          }
          return method.invoke(real, arguments);
        };
    CryptoCipher watched =
        (CryptoCipher)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {CryptoCipher.class}, watching);
    byte[] large = new byte[1 << 20];

    try (KeyStream stream = new KeyStream(watched, new SecretKeySpec(key, "AES"))) {
      stream.seek(bytes(16), 3);
      stream.apply(large, 5, 10_000, large, 5);
    }

    assertThat(lengths).isNotEmpty().allMatch(length -> length <= 4096);
  }

  private List<byte[]> assertThatSparkDecrypts() throws IOException {
    List<byte[]> plain =
        Stream.generate(() -> bytes(1 + random.nextInt(200_000))).limit(BLOCKS).toList();
    List<byte[]> blocks = encryptInTurns(plain);
    for (int block = 0; block < BLOCKS; block++) {
      try (InputStream sparks =
          CryptoStreamUtils.createCryptoInputStream(
              new ByteArrayInputStream(blocks.get(block)), conf, key)) {
        assertThat(Arrays.mismatch(sparks.readAllBytes(), plain.get(block))).isEqualTo(-1);
      }
    }
    return blocks;
  }

  private List<byte[]> encryptInTurns(List<byte[]> plain) throws IOException {
    List<ByteArrayOutputStream> blocks =
        Stream.generate(ByteArrayOutputStream::new).limit(BLOCKS).toList();
    int[] done = new int[BLOCKS];
    try (BlockEncryptor encryptor = new BlockEncryptor(encryption(), BLOCKS)) {
      for (int left = plain.stream().mapToInt(bytes -> bytes.length).sum(); left > 0; ) {
        int block = random.nextInt(BLOCKS);
        int count =
            Math.min(
                plain.get(block).length - done[block], random.nextInt(1 << random.nextInt(16)));
        encryptor.write(block, plain.get(block), done[block], count, blocks.get(block));
        done[block] += count;
        left -= count;
      }
    }
    return blocks.stream().map(ByteArrayOutputStream::toByteArray).toList();
  }

  private IoEncryption encryption() {
    return new IoEncryption(key, CryptoStreamUtils.toCryptoConf(conf));
  }

  private byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }
}
