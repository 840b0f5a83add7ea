package org.apache.spark.shuffle.rdma.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.Adler32;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.shuffle.rdma.decode.Lz4Format;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionBuffersTest {
  private static final int FRAME_BYTES = 32 << 10;

  @TempDir Path directory;
  private final Random random = new Random(5);
  private long mostHeld;
  private int files;

  @Test
  void aRecordOfAnyLengthPassesThroughWithinTheBound() throws IOException {
    byte[] huge = randomBytes(20 << 20);
    Path data = directory.resolve("data");
    try (PartitionBuffers buffers = buffers(2, this::spillFile)) {
      buffers.append(1, huge, 0, huge.length);
      buffers.writeTo(data.toFile());
      assertThat(buffers.lengths()).containsExactly(0, Files.size(data));
      Checksum expected = new Adler32();
      expected.update(Files.readAllBytes(data));
      assertThat(buffers.checksums()).containsExactly(1, expected.getValue());
    }
    assertThat(mostHeld).isLessThan(WriterMemory.BASE_BYTES + 5 * FRAME_BYTES);
    try (InputStream in =
        new LZ4CompressionCodec(new SparkConf(false))
            .compressedInputStream(Files.newInputStream(data))) {
      assertThat(Arrays.mismatch(in.readAllBytes(), huge)).isEqualTo(-1);
    }
    assertThat(directory.toFile().list()).containsExactly("data");
  }

  @Test
  void onePartitionThatDoesNotCompressLeavesTheOthersCompressed() throws IOException {
    byte[] noise = randomBytes(FRAME_BYTES);
    try (PartitionBuffers buffers = buffers(2, this::spillFile)) {
      for (int frame = 0; frame < 100; frame++) {
        buffers.append(0, noise, 0, FRAME_BYTES);
        buffers.append(1, new byte[FRAME_BYTES], 0, FRAME_BYTES);
      }
      buffers.writeTo(directory.resolve("data").toFile());
      assertThat(buffers.lengths()[0]).isEqualTo(100 * FRAME_BYTES + 101 * Lz4Format.HEADER_BYTES);
      assertThat(buffers.lengths()[1]).isLessThan(FRAME_BYTES);
    }
  }

  @ParameterizedTest(name = "while spilling: {0}")
  @ValueSource(booleans = {true, false})
  void aFullDiskIsAnErrorAndLeavesNoSpillFile(boolean whileSpilling) throws IOException {
    File full = Files.createSymbolicLink(directory.resolve("full"), Path.of("/dev/full")).toFile();
    byte[] bytes = randomBytes(1 << 20);
    assertThatThrownBy(
            () -> {
              try (PartitionBuffers buffers =
                  buffers(8, () -> whileSpilling && files == 3 ? full : spillFile())) {
                for (int partition = 0; partition < 8; partition++) {
                  buffers.append(partition, bytes, 0, bytes.length);
                }
                buffers.writeTo(full);
              }
            })
        .isInstanceOf(IOException.class)
        .hasMessageContaining("No space left");
    assertThat(files).isGreaterThanOrEqualTo(3);
    assertThat(directory.toFile().list()).isSubsetOf("full");
  }

  private PartitionBuffers buffers(int partitions, Supplier<File> spillFiles) {
    FrameEncoder encoder = new Lz4Encoder(FRAME_BYTES, partitions);
    WriterMemory bypass = WriterMemory.ofBypass(encoder.bypassBytesPerPartition());
    WriterMemory watched =
        (bytes, used) -> {
          mostHeld = Math.max(mostHeld, bytes);
          return bypass.allows(bytes, used);
        };
    Checksum[] checksums = Stream.generate(Adler32::new).limit(partitions).toArray(Checksum[]::new);
    return new PartitionBuffers(
        partitions, encoder, watched, new SpillFiles(partitions, spillFiles, true), checksums);
  }

  private File spillFile() {
    return directory.resolve("spill" + files++).toFile();
  }

  private byte[] randomBytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }
}
