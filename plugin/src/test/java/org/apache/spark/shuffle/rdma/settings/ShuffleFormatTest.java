package org.apache.spark.shuffle.rdma.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.zip.Adler32;
import java.util.zip.CRC32;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShuffleFormatTest {
  @ParameterizedTest(name = "{0}={1}")
  @CsvSource({
    "spark.io.compression.codec, LZ4, true, false",
    "spark.io.compression.codec, org.apache.spark.io.LZ4CompressionCodec, true, false",
    "spark.io.compression.codec, org.apache.spark.io.ZStdCompressionCodec, true, true",
    "spark.io.compression.codec, snappy, true, true",
    "spark.io.compression.codec, com.example.OwnCodec, false, true",
    "spark.shuffle.compress, false, true, true",
    "spark.io.encryption.enabled, true, false, false",
    "spark.shuffle.detectCorrupt.useExtraMemory, true, true, true",
    "spark.shuffle.rdma.verifyChecksums, true, true, true"
  })
  void followsSparksSettings(String key, String value, boolean joinable, boolean verified) {
    ShuffleFormat format = new ShuffleFormat(new SparkConf(false).set(key, value));
    assertThat(format.isJoinable()).isEqualTo(joinable);
    assertThat(format.verifier() != null).isEqualTo(verified);
  }

  @Test
  void verifiesWithTheAlgorithmThatSparkWrites() {
    SparkConf conf = new SparkConf(false).set(Settings.VERIFY_CHECKSUMS.key(), "true");
    assertThat(new ShuffleFormat(conf).verifier().get()).isInstanceOf(Adler32.class);
    conf.set("spark.shuffle.checksum.algorithm", "crc32");
    assertThat(new ShuffleFormat(conf).verifier().get()).isInstanceOf(CRC32.class);
    conf.set("spark.shuffle.checksum.enabled", "false");
    assertThat(new ShuffleFormat(conf).verifier()).isNull();
  }
}
