package io.rdmashuffle.local;

import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.files.ReopenableFile;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.RecordChecks;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One commit of a map output, with all or part of its index in memory. Its data file is open only
 * on demand. Thread-safe; each user closes it.
 */
public final class MapOutput implements AutoCloseable {

  public final Path path;
  private final ReopenableFile<SharedFile> data;
  private final FileIdentity identity;
  public final long length;
  public final int generation;
  public final int partitions;
  private final int firstPartition;
  private final long[] offsets;
  private final int @Nullable [] checksums;
  private final AtomicInteger users = new AtomicInteger(1);

  /**
   * Opens an output, with the index of partitions {@code from} until {@code to} at least.
   *
   * @param wantsWhole is told the bytes of heap that the whole index would take
   */
  MapOutput(
      OutputFiles.Paths paths,
      DescriptorCache descriptors,
      int maxPartitions,
      int from,
      int to,
      LongPredicate wantsWhole)
      throws IOException {
    path = paths.data();
    identity = FileIdentity.of(path);
    length = identity.size();
    generation = generationOf(identity);
    try (SharedFile index = descriptors.access.open(paths.index(), SharedFile::new)) {
      long entries = index.size() / Long.BYTES;
      if (entries < 2 || entries - 1 > maxPartitions) {
        throw new IOException(
            "%s has %s entries, and a shuffle index here has from 2 to %s"
                .formatted(paths.index(), entries, maxPartitions + 1));
      }
      partitions = (int) entries - 1;
      boolean whole = wantsWhole.test(heapBytes(partitions));
      firstPartition = whole ? 0 : Math.min(from, partitions);
      int end = whole ? partitions : Math.min(to, partitions);
      offsets = longsOf(index, firstPartition, end - firstPartition + 1);
    }
    checksums = checksumsOf(paths.checksums(), descriptors.access);
    data = descriptors.file(path, identity, SharedFile::new);
    // Opening checks the file's identity, or one commit's index could cut blocks out of another's
    // data.
    data.acquire();
    data.release();
  }

  /** An output whose writer has just committed this index. */
  MapOutput(OutputFiles.Paths paths, DescriptorCache descriptors, OutputIndex index)
      throws IOException {
    path = paths.data();
    identity = FileIdentity.of(path);
    length = identity.size();
    generation = generationOf(identity);
    partitions = index.lengths().length;
    firstPartition = 0;
    offsets = new long[partitions + 1];
    for (int i = 0; i < partitions; i++) {
      offsets[i + 1] = offsets[i] + index.lengths()[i];
    }
    checksums =
        paths.checksums() == null || index.checksums().length == 0
            ? null
            : narrow(index.checksums());
    data = descriptors.file(path, identity, SharedFile::new);
  }

  /** The same on every opening of a file, and another once it is written again. */
  public static int generationOf(FileIdentity file) {
    long identity =
        RecordChecks.mix(RecordChecks.mix(0, file.modifiedNanos()), Objects.hashCode(file.inode()));
    return (int) RecordChecks.mix(identity, file.size());
  }

  /** The fixed part allows for a usual path. */
  long heapBytes() {
    return heapBytes(partitions) + 2L * Math.max(0, path.toString().length() - 128);
  }

  static long heapBytes(int partitions) {
    return 512 + 12L * partitions;
  }

  private int @Nullable [] checksumsOf(@Nullable Path file, FileAccess access) throws IOException {
    if (file == null) {
      return null;
    }
    try (SharedFile stored = access.open(file, SharedFile::new)) {
      if (stored.size() != (long) partitions * Long.BYTES) {
        return null;
      }
      return narrow(longsOf(stored, firstPartition, offsets.length - 1));
    } catch (NoSuchFileException migratedOrSwitchedOff) {
      return null;
    }
  }

  private static int[] narrow(long[] wide) {
    int[] narrow = new int[wide.length];
    Arrays.setAll(narrow, i -> (int) wide[i]);
    return narrow;
  }

  private static long[] longsOf(SharedFile file, int first, int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count * Long.BYTES);
    file.read(bytes, (long) first * Long.BYTES);
    long[] values = new long[count];
    bytes.flip().asLongBuffer().get(values);
    return values;
  }

  /** Where a partition lies. Throws unless the index has it and agrees with the data file. */
  public Extent extentOf(int partition) throws IOException {
    int at = partition - firstPartition;
    if (at < 0 || at >= offsets.length - 1) {
      throw new IOException(path + " has no partition " + partition);
    }
    long start = offsets[at];
    long end = offsets[at + 1];
    if (start < 0 || end < start || end > length) {
      throw new IOException(
          "%s has %s bytes, but its index puts partition %s from %s to %s"
              .formatted(path, length, partition, start, end));
    }
    int checksum = checksums == null ? 0 : checksums[at];
    return new Extent(generation, start, end - start, checksums != null, checksum);
  }

  /** Fills the buffer's remaining bytes from the data file. An interrupt does not disturb it. */
  public void read(ByteBuffer into, long offset) throws IOException {
    SharedFile file = data.acquire();
    try {
      file.read(into, offset);
    } finally {
      data.release();
    }
  }

  /** Keeps the data file open, and so readable even if it is deleted, until the result is run. */
  Runnable keepOpen() throws IOException {
    data.acquire();
    return data::release;
  }

  public boolean hasChecksums() {
    return checksums != null;
  }

  boolean isOutdated() {
    return data.hasChanged();
  }

  boolean hasWholeIndex() {
    return offsets.length == partitions + 1;
  }

  MapOutput share() {
    users.incrementAndGet();
    return this;
  }

  @Override
  public void close() {
    if (users.decrementAndGet() == 0) {
      data.close();
    }
  }
}
