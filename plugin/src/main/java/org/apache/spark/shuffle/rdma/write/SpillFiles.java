package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.util.Log;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The frames that one map task has spilled. Adjacent partitions share a file, and each file is
 * deleted as soon as it has been copied, so the disk never holds much more than the output itself.
 * At most one file is open at a time. For one thread.
 */
final class SpillFiles implements AutoCloseable {
  private static final Log LOG = Log.of(SpillFiles.class);
  private static final int MAX_FILES = 32;
  private static final int BUFFER_BYTES = 128 << 10;

  /** Gives up a partition's frames. */
  @FunctionalInterface
  interface Frames {
    List<byte[]> take(int partition) throws IOException;
  }

  /** Where one partition lies in its file: an offset and a length for each spill. */
  private static final class Ranges {
    long[] pairs = new long[4];
    int size;

    void add(long offset, long length) {
      if (size > 0 && pairs[size - 2] + pairs[size - 1] == offset) {
        pairs[size - 1] += length;
        return;
      }
      pairs = size < pairs.length ? pairs : Arrays.copyOf(pairs, 2 * size);
      pairs[size++] = offset;
      pairs[size++] = length;
    }
  }

  private final int partitions;
  private final int partitionsPerFile;
  private final Supplier<File> newFile;
  private final boolean copiesInKernel;
  private final @Nullable File[] files = new File[MAX_FILES];
  private final long[] fileBytes = new long[MAX_FILES];
  private final Map<Integer, Ranges> ranges = new HashMap<>();
  private @Nullable FileChannel reading;

  /** On the heap, from where the JDK copies it through a native buffer that the thread keeps. */
  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);

  SpillFiles(int partitions, Supplier<File> newFile, boolean copiesInKernel) {
    this.partitions = partitions;
    this.partitionsPerFile = (partitions + MAX_FILES - 1) / MAX_FILES;
    this.newFile = newFile;
    this.copiesInKernel = copiesInKernel;
  }

  /** Spills every partition's frames, and returns how many bytes that was. */
  long append(Frames frames) throws IOException {
    long before = Arrays.stream(fileBytes).sum();
    for (int first = 0; first < partitions; first += partitionsPerFile) {
      appendToFile(first / partitionsPerFile, frames);
    }
    return Arrays.stream(fileBytes).sum() - before;
  }

  private void appendToFile(int index, Frames frames) throws IOException {
    Map<Integer, List<byte[]>> taken = new LinkedHashMap<>();
    for (int partition = index * partitionsPerFile;
        partition < Math.min(partitions, (index + 1) * partitionsPerFile);
        partition++) {
      List<byte[]> some = frames.take(partition);
      if (!some.isEmpty()) {
        taken.put(partition, some);
      }
    }
    if (taken.isEmpty()) {
      return;
    }
    File file = Objects.requireNonNullElseGet(files[index], newFile);
    files[index] = file;
    try (FileAppender out = open(file)) {
      out.skip(fileBytes[index]);
      for (Map.Entry<Integer, List<byte[]>> partition : taken.entrySet()) {
        long length = out.write(partition.getValue());
        ranges
            .computeIfAbsent(partition.getKey(), unused -> new Ranges())
            .add(fileBytes[index], length);
        fileBytes[index] += length;
      }
    }
  }

  /** One at a time, since all share a buffer. */
  FileAppender open(File file) throws IOException {
    return new FileAppender(file, buffer);
  }

  /** Call for every partition, in order. */
  void moveTo(FileAppender out, int partition) throws IOException {
    int index = partition / partitionsPerFile;
    File file = files[index];
    if (file == null) {
      return;
    }
    FileChannel in = reading != null ? reading : FileChannel.open(file.toPath());
    reading = in;
    Ranges own = ranges.remove(partition);
    for (int i = 0; own != null && i < own.size; i += 2) {
      out.copy(in, own.pairs[i], own.pairs[i + 1], copiesInKernel);
    }
    if ((partition + 1) % partitionsPerFile == 0) {
      delete(index);
    }
  }

  private void delete(int index) {
    File file = files[index];
    files[index] = null;
    try (FileChannel in = reading) {
      reading = null;
      if (file != null) {
        Files.deleteIfExists(file.toPath());
      }
    } catch (IOException e) {
      LOG.warn("delete", "Cannot delete a spill file: " + e);
    }
  }

  @Override
  public void close() {
    for (int index = 0; index < MAX_FILES; index++) {
      delete(index);
    }
  }
}
