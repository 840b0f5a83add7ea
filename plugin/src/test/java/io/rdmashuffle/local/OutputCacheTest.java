package io.rdmashuffle.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.files.ChangedFileException;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputCacheTest {
  private static final int PARTITIONS = 4;

  @TempDir Path directory;
  private long nanos;
  private int lookups;
  private final DescriptorCache descriptors =
      new DescriptorCache(
          99,
          new Scheduler() {
            @Override
            public long nanoTime() {
              return nanos;
            }

            @Override
            public Runnable schedule(Runnable task, long delayNanos) {
              return () -> {};
            }
          });
  private final OutputFiles files =
      (shuffleId, mapId) -> {
        lookups++;
        return paths(mapId);
      };

  @Test
  void aScanOfMoreOutputsThanFitKeepsHittingThoseThatDo() throws IOException {
    commitAll(5);
    try (OutputCache cache =
        new OutputCache(descriptors, 3 * MapOutput.heapBytes(PARTITIONS), () -> nanos)) {
      scan(cache, 5);
      scan(cache, 5);
      assertThat(cache.size()).isEqualTo(3);
      assertThat(lookups).isEqualTo(5 + 2);
    }
  }

  @Test
  void indexesAreBoundedByTheirBytes() throws IOException {
    commitAll(5);
    try (OutputCache cache =
        new OutputCache(descriptors, 2 * MapOutput.heapBytes(PARTITIONS), () -> 0)) {
      scan(cache, 5);
      assertThat(cache.size()).isEqualTo(2);
      cache.forget(0);
      assertThat(cache.size()).isZero();
      scan(cache, 5);
      assertThat(cache.size()).isEqualTo(2);
    }
  }

  @Test
  void anUnusedOutputMakesRoomAndClosesAfterItsLastUser() throws IOException {
    commitAll(2);
    try (OutputCache cache =
        new OutputCache(descriptors, 1 * MapOutput.heapBytes(PARTITIONS), () -> nanos)) {
      MapOutput old = cache.open(files, 0, 0, 0, 1);
      nanos += 60_000_000_000L;
      cache.open(files, 0, 1, 0, 1).close();
      cache.open(files, 0, 1, 0, 1).close();
      assertThat(lookups).isEqualTo(2);
      assertBlock(old, 10, 0);
      old.close();
      assertThatIOException().isThrownBy(() -> assertBlock(old, 10, 0));
    }
  }

  @Test
  void anInterruptNeitherClosesTheFileNorIsLost() throws IOException {
    commitAll(1);
    try (OutputCache cache =
        new OutputCache(descriptors, 1 * MapOutput.heapBytes(PARTITIONS), () -> 0)) {
      Thread.currentThread().interrupt();
      try {
        scan(cache, 1);
      } finally {
        assertThat(Thread.interrupted()).isTrue();
      }
      scan(cache, 1);
      assertThat(lookups).isEqualTo(1);
    }
  }

  @Test
  void aNewCommitIsSeenOnceTheOldIsForgotten() throws IOException {
    commitAll(1);
    try (OutputCache cache =
            new OutputCache(descriptors, 1 * MapOutput.heapBytes(PARTITIONS), () -> 0);
        MapOutput old = cache.open(files, 0, 0, 0, 1)) {
      commit(0, 20, 9);
      cache.forget(files, 0, 0);
      try (MapOutput fresh = cache.open(files, 0, 0, 0, 1)) {
        assertThat(fresh.generation).isNotEqualTo(old.generation);
        assertBlock(fresh, 20, 9);
        assertBlock(old, 10, 0);
      }
    }
  }

  @Test
  void aFileThatWasTouchedWhileItWasClosedFailsOnceAndIsThenLoadedAnew() throws IOException {
    commitAll(1);
    DescriptorCache none = new DescriptorCache(0, null);
    try (OutputCache cache = new OutputCache(none, Long.MAX_VALUE, () -> 0)) {
      scan(cache, 1);
      Files.setLastModifiedTime(paths(0).data(), FileTime.fromMillis(0));
      assertThatThrownBy(() -> scan(cache, 1)).isInstanceOf(ChangedFileException.class);
      scan(cache, 1);
      assertThat(lookups).isEqualTo(2);
    }
  }

  @Test
  void aFileWhoseTimeKeepsMovingForAWhileIsStillOpened() throws IOException {
    commitAll(1);
    FileAccess ticking =
        new FileAccess() {
          private int ticks;

          @Override
          public <T> T open(Path path, Opener<T> opener) throws IOException {
            Files.setLastModifiedTime(paths(0).data(), FileTime.fromMillis(Math.min(++ticks, 15)));
            return opener.open(path);
          }
        };
    try (OutputCache cache =
            new OutputCache(new DescriptorCache(0, null, ticking), Long.MAX_VALUE, () -> 0);
        MapOutput output = cache.openCurrent(files, 0, 0, 2, 3)) {
      assertBlock(output, 10, 0);
    }
  }

  @Test
  void oneCommitsIndexIsNeverPairedWithAnothersData() {
    commitAll(1);
    assertThatIOException()
        .isThrownBy(
            () ->
                new MapOutput(
                    paths(0),
                    descriptors,
                    100,
                    0,
                    1,
                    afterTheIndexIsOpen -> {
                      commit(0, 20, 9);
                      return true;
                    }))
        .withMessageContaining("written again");
  }

  @Test
  void anIndexThatOverrunsItsDataIsAnError() throws IOException {
    commitAll(1);
    Files.write(paths(0).data(), new byte[15]);
    try (MapOutput output =
        new MapOutput(paths(0), descriptors, 100, 0, PARTITIONS, bytes -> true)) {
      assertThatIOException().isThrownBy(() -> output.extentOf(1)).withMessageContaining("15");
      assertThatIOException().isThrownBy(() -> output.extentOf(PARTITIONS));
    }
  }

  private void scan(OutputCache cache, int maps) throws IOException {
    for (int map = 0; map < maps; map++) {
      try (MapOutput output = cache.open(files, 0, map, 2, 3)) {
        assertBlock(output, 10, map);
      }
    }
  }

  private static void assertBlock(MapOutput output, int blockBytes, int fill) throws IOException {
    assertThat(output.extentOf(2).offset()).isEqualTo(2L * blockBytes);
    ByteBuffer block = ByteBuffer.allocate((int) output.extentOf(2).length());
    output.read(block, output.extentOf(2).offset());
    assertThat(block.array()).hasSize(blockBytes).containsOnly(fill);
  }

  private OutputFiles.Paths paths(long mapId) {
    return new OutputFiles.Paths(
        directory.resolve(mapId + ".data"), directory.resolve(mapId + ".index"), null);
  }

  private void commitAll(int maps) {
    for (int map = 0; map < maps; map++) {
      commit(map, 10, map);
    }
  }

  private void commit(long mapId, int blockBytes, int fill) {
    ByteBuffer index = ByteBuffer.allocate(8 * (PARTITIONS + 1));
    for (long i = 0; i <= PARTITIONS; i++) {
      index.putLong(i * blockBytes);
    }
    byte[] data = new byte[PARTITIONS * blockBytes];
    Arrays.fill(data, (byte) fill);
    replace(paths(mapId).index(), index.array());
    replace(paths(mapId).data(), data);
  }

  private void replace(Path file, byte[] bytes) {
    try {
      Path fresh = Files.write(directory.resolve("fresh"), bytes);
      Files.move(fresh, file, StandardCopyOption.REPLACE_EXISTING);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
