package org.apache.spark.shuffle.rdma.write;

import io.rdmashuffle.util.Log;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The frames that one map task has spilled. Adjacent partitions may share a file, and each file is
 * deleted as soon as it has been copied. At most one is open at a time. For one thread.
 */
final class SpillFiles implements AutoCloseable {
  private static final Log LOG = Log.of(SpillFiles.class);

  /** Some of one partition's frames. */
  @FunctionalInterface
  interface Content {
    void writeTo(FileAppender out) throws IOException;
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

  private final int partitionsPerFile;
  private final Supplier<File> newFile;
  private final boolean copiesInKernel;
  private final @Nullable File[] files;
  private final long[] fileBytes;
  private final Map<Integer, Ranges> ranges = new HashMap<>();
  private @Nullable FileAppender writing;
  private int writingIndex;
  private @Nullable FileChannel reading;
  private final ByteBuffer buffer = FileAppender.newBuffer();

  SpillFiles(int partitions, int maxFiles, Supplier<File> newFile, boolean copiesInKernel) {
    this.partitionsPerFile = Math.max(1, (partitions + maxFiles - 1) / Math.max(1, maxFiles));
    this.files = new File[maxFiles];
    this.fileBytes = new long[maxFiles];
    this.newFile = newFile;
    this.copiesInKernel = copiesInKernel;
  }

  /** Returns how many bytes it was. The file stays open for the next partition. */
  long append(int partition, Content content) throws IOException {
    int index = partition / partitionsPerFile;
    FileAppender out = writing;
    if (out == null || index != writingIndex) {
      pause();
      File file = Objects.requireNonNullElseGet(files[index], newFile);
      files[index] = file;
      out = open(file);
      writing = out;
      writingIndex = index;
      out.skip(fileBytes[index]);
    }
    content.writeTo(out);
    long length = out.length() - fileBytes[index];
    ranges.computeIfAbsent(partition, unused -> new Ranges()).add(fileBytes[index], length);
    fileBytes[index] += length;
    return length;
  }

  /** Call after the last {@link #append} of each spill. */
  void pause() throws IOException {
    try (FileAppender out = writing) {
      writing = null;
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
    try {
      pause();
    } catch (IOException e) {
      LOG.debug("Cannot finish a spill file that is of no more use: " + e);
    }
    for (int index = 0; index < files.length; index++) {
      delete(index);
    }
  }
}
