package org.apache.spark.shuffle.rdma.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.Adler32;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.shuffle.rdma.encode.BlockEncoder;
import org.apache.spark.shuffle.rdma.encode.FrameEncoder;
import org.apache.spark.shuffle.rdma.settings.ShuffleFormat;
import org.apache.spark.shuffle.rdma.settings.SparkSettings;
import org.apache.spark.unsafe.memory.MemoryAllocator;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionBuffersTest {
  @TempDir Path directory;
  private final Random random = new Random(5);
  private final SparkConf conf = new SparkConf(false);
  private int files;
  private BlockEncoder encoder;

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "zstd", "snappy", "lzf", "none"})
  void anyRecordsComeBackWithinAnyBoundOnOrOffTheHeap(String codec) throws IOException {
    conf.set("spark.shuffle.compress", String.valueOf(!codec.equals("none")));
    conf.set("spark.io.compression.codec", codec.equals("none") ? "lz4" : codec);
    for (int round = 0; round < 24; round++) {
      conf.set("spark.io.compression.lz4.blockSize", (64 << random.nextInt(15)) + "b");
      Pages pages = new Pages(round % 2 == 0, round % 4 == 0, (64L << 10) << random.nextInt(7));
      int partitions = 1 << random.nextInt(7);
      ByteArrayOutputStream[] expected =
          Stream.generate(ByteArrayOutputStream::new)
              .limit(partitions)
              .toArray(ByteArrayOutputStream[]::new);
      try (PartitionBuffers buffers = buffers(partitions, pages, this::spillFile)) {
        for (int total = 0; total < 3 << 20; ) {
          byte[] record = halfRandom(random.nextInt(1 << random.nextInt(20)));
          if (round % 3 == 0 && random.nextInt(8) > 0) {
            random.nextBytes(record);
          }
          int partition = random.nextInt(1 + random.nextInt(partitions));
          buffers.append(partition, record, 0, record.length);
          expected[partition].write(record);
          total += record.length;
          if (pages.shared && random.nextInt(50) == 0) {
            pages.writer.spillAll();
            assertThat(pages.held).isZero();
          }
        }
        assertWrites(buffers, expected, codec.equals("none") ? null : sparksCodec());
      }
      assertThat(pages.peak).isPositive().isLessThanOrEqualTo(pages.bound);
      assertThat(pages.held).isZero();
      assertThat(directory.toFile().list()).isEmpty();
    }
  }

  private void assertWrites(
      PartitionBuffers buffers, ByteArrayOutputStream[] expected, CompressionCodec codec)
      throws IOException {
    Path data = directory.resolve("data");
    buffers.writeTo(data.toFile());
    try (InputStream file = Files.newInputStream(data)) {
      for (int partition = 0; partition < expected.length; partition++) {
        byte[] block = file.readNBytes((int) encoder.lengths()[partition]);
        Checksum sum = new Adler32();
        sum.update(block);
        assertThat(encoder.checksums()[partition]).isEqualTo(sum.getValue());
        InputStream raw = new ByteArrayInputStream(block);
        try (InputStream in =
            codec == null || block.length == 0 ? raw : codec.compressedInputStream(raw)) {
          assertThat(Arrays.mismatch(in.readAllBytes(), expected[partition].toByteArray()))
              .isEqualTo(-1);
        }
      }
      assertThat(file.read()).isEqualTo(-1);
    }
    Files.delete(data);
  }

  /** Each record is noise, and then zeroes or a copy of that noise's start. */
  @ParameterizedTest
  @CsvSource({
    "100000, 100000, false", "40000, 2000, false", "40000, 2000, true", "40000, 300, true",
    "1000, 12, true", "200, 6, true", "30, 30, true", "50000, 0, true"
  })
  void lz4TakesNoMoreThanSparksWhereNoiseAndRepeatsTakeTurns(int noise, int rest, boolean copied)
      throws IOException {
    ByteArrayOutputStream sparks = new ByteArrayOutputStream();
    try (PartitionBuffers buffers = buffers(1, new Pages(false, false, 1 << 20), this::spillFile);
        OutputStream out = sparksCodec().compressedOutputStream(sparks)) {
      for (int total = 0; total < 8 << 20; total += noise + rest) {
        byte[] record = Arrays.copyOf(halfRandom(2 * noise), noise + rest);
        System.arraycopy(record, noise - Math.min(noise, 10_000), record, noise, copied ? rest : 0);
        buffers.append(0, record, 0, record.length);
        out.write(record);
      }
      buffers.writeTo(directory.resolve("data").toFile());
    }
    assertThat(Files.size(directory.resolve("data"))).isLessThan(sparks.size() * 1003L / 1000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "zstd"})
  void waitingBytesTakeNoHeapBesideTheirPages(String codec) throws IOException {
    conf.set("spark.io.compression.codec", codec);
    byte[] record = halfRandom(4000);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (PartitionBuffers buffers = buffers(500, new Pages(true, true, 1 << 30), this::spillFile)) {
      long before = 0;
      for (int i = 0; i < 30_000; i++) {
        before = i == 10_000 ? threads.getCurrentThreadAllocatedBytes() : before;
        buffers.append(i % 500, record, 0, record.length);
      }
      assertThat(threads.getCurrentThreadAllocatedBytes() - before)
          .isLessThan(20_000L * record.length / 50);
    }
  }

  @Test
  void aPartitionThatTurnsCompressibleIsCompressedAgainWhileItWaits() throws IOException {
    Pages pages = new Pages(true, false, 8 << 20);
    try (PartitionBuffers buffers = buffers(1, pages, this::spillFile)) {
      buffers.append(0, halfRandom(200_000), 0, 100_000);
      buffers.append(0, new byte[32 << 20], 0, 32 << 20);
    }
    assertThat(pages.spills).isZero();
  }

  @Test
  void spillsOnceSoManyRecordsAreInMemory() throws IOException {
    Pages pages = new Pages(true, false, 1 << 20);
    try (PartitionBuffers buffers = buffers(1, pages, this::spillFile)) {
      for (int record = 0; record < 31; record++) {
        buffers.startRecord(10);
        buffers.append(0, new byte[8], 0, 8);
      }
    }
    assertThat(pages.spills).isEqualTo(3);
  }

  @ParameterizedTest(name = "while spilling: {0}")
  @ValueSource(booleans = {true, false})
  void aFullDiskIsAnErrorAndLeavesNoSpillFile(boolean whileSpilling) throws IOException {
    File full = fullDisk();
    byte[] bytes = halfRandom(2 << 20);
    Supplier<File> spillFiles = () -> whileSpilling && files == 3 ? full : spillFile();
    assertThatThrownBy(
            () -> {
              try (PartitionBuffers buffers =
                  buffers(8, new Pages(false, false, 1 << 20), spillFiles)) {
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

  @Test
  void aFailedSpillThatAnotherConsumerSwallowsStillFailsTheOutput() throws IOException {
    File full = fullDisk();
    Pages pages = new Pages(true, false, 1 << 20);
    try (PartitionBuffers buffers = buffers(1, pages, () -> full)) {
      buffers.append(0, new byte[100], 0, 100);
      assertThatThrownBy(pages.writer::spillAll).hasMessageContaining("No space left");

      assertThatThrownBy(() -> buffers.writeTo(directory.resolve("data").toFile()))
          .hasMessageContaining("could not be spilled");
    }
  }

  private PartitionBuffers buffers(int partitions, Pages pages, Supplier<File> spillFiles) {
    FrameEncoder codec =
        FrameEncoder.of(new ShuffleFormat(conf), new SparkSettings(conf), !pages.shared);
    SpillFiles spills = new SpillFiles(partitions, pages.shared ? 5 : partitions, spillFiles, true);
    Checksum[] checksums = Stream.generate(Adler32::new).limit(partitions).toArray(Checksum[]::new);
    encoder = new BlockEncoder(partitions, codec, null, checksums);
    return new PartitionBuffers(encoder, pages, spills);
  }

  private CompressionCodec sparksCodec() {
    return CompressionCodec$.MODULE$.createCodec(conf);
  }

  private File fullDisk() throws IOException {
    return Files.createSymbolicLink(directory.resolve("full"), Path.of("/dev/full")).toFile();
  }

  private File spillFile() {
    return directory.resolve("spill" + files++).toFile();
  }

  private byte[] halfRandom(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    Arrays.fill(bytes, length / 2, length, (byte) 0);
    return bytes;
  }

  private static final class Pages implements PageSource {
    final boolean shared;
    final long bound;
    private final MemoryAllocator allocator;
    Spiller writer;
    long held;
    long peak;
    int spills;

    Pages(boolean shared, boolean offHeap, long bound) {
      this.shared = shared;
      this.allocator = offHeap ? MemoryAllocator.UNSAFE : MemoryAllocator.HEAP;
      this.bound = bound;
    }

    @Override
    public long largestPageBytes() {
      return 1 << 20;
    }

    @Override
    public long boundBytes(int usedPartitions) {
      return bound;
    }

    @Override
    public MemoryBlock take(long bytes) {
      held += bytes;
      peak = Math.max(peak, held);
      return allocator.allocate(bytes);
    }

    @Override
    public void free(MemoryBlock page) {
      held -= page.size();
      allocator.free(page);
    }

    @Override
    public boolean isShared() {
      return shared;
    }

    @Override
    public void whenOthersNeedMemory(Spiller spiller) {
      writer = spiller;
    }

    @Override
    public void spilled(long memoryBytes, long diskBytes) {
      spills++;
    }
  }
}
