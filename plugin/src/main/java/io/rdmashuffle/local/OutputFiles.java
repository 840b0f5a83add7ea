package io.rdmashuffle.local;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Says where one executor keeps its map outputs. Thread-safe. */
@FunctionalInterface
public interface OutputFiles {
  /**
   * A map output's files, in Spark's format. Any of them may be absent.
   *
   * @param checksums null if they are not wanted
   */
  record Paths(Path data, Path index, @Nullable Path checksums) {}

  Paths of(int shuffleId, long mapId);

  /** A longer index is refused, since it may have to lie on the heap. */
  default int maxPartitions() {
    return Integer.MAX_VALUE / Long.BYTES - 1;
  }
}
