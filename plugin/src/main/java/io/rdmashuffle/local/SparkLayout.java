package io.rdmashuffle.local;

import io.rdmashuffle.protocol.Notice;
import java.nio.file.Path;
import java.util.List;

/**
 * Where Spark puts an executor's map outputs. A hash of each file's name chooses its directory and
 * subdirectory. Spark's own shuffle service depends on that rule in every version, so it does not
 * change.
 */
public record SparkLayout(Notice.Hello executor) implements OutputFiles {
  @Override
  public Paths of(int shuffleId, long mapId) {
    String stem = "shuffle_" + shuffleId + "_" + mapId + "_0.";
    String algorithm = executor.checksumAlgorithm();
    return new Paths(
        placeOf(stem + "data"),
        placeOf(stem + "index"),
        algorithm.isEmpty() ? null : placeOf(stem + "checksum." + algorithm));
  }

  private Path placeOf(String name) {
    int hash = Math.max(0, name.hashCode() < 0 ? -name.hashCode() : name.hashCode());
    List<String> directories = executor.directories();
    int subdirectory = hash / directories.size() % executor.subdirectories();
    return Path.of(
        directories.get(hash % directories.size()),
        (subdirectory < 16 ? "0" : "") + Integer.toHexString(subdirectory),
        name);
  }
}
