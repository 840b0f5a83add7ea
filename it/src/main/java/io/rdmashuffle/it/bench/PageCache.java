package io.rdmashuffle.it.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;

/** Makes an executor's shuffle files cold, with no privilege and no effect on other files. */
final class PageCache {
  /** Java cannot call posix_fadvise, and GNU dd can. Only clean pages are dropped. */
  private static final String EVICT =
      """
      find "$@" '(' -name 'shuffle_*.data' -o -name 'shuffle_*.index' ')' -exec sh -ec '
        sync -d "$@"
        for file; do dd if="$file" iflag=nocache count=0 status=none; done' sh '{}' +
      """;

  private PageCache() {}

  /** Returns true, so that it can be sent to executors as a supplier. */
  static boolean evictOwnShuffles() throws IOException, InterruptedException {
    File[] directories = SparkEnv.get().blockManager().diskBlockManager().localDirs();
    evictShuffles(Stream.of(directories).map(File::toPath).toList());
    return true;
  }

  static void evictShuffles(List<Path> directories) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("sh", "-c", EVICT, "sh"));
    directories.forEach(directory -> command.add(directory.toString()));
    Process process = new ProcessBuilder(command).inheritIO().start();
    if (!process.waitFor(5, TimeUnit.MINUTES) || process.exitValue() != 0) {
      process.destroyForcibly();
      throw new IOException("Cannot empty the page cache; that needs GNU sync and dd");
    }
  }
}
