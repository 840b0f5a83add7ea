package io.rdmashuffle.serve;

import java.time.Duration;

/**
 * An owner's bounds.
 *
 * @param maxPinnedBytes for map outputs, in whole pages and once for each device
 * @param maxRegions for map outputs and the directory together
 * @param regionBytes the longest region of a file: a multiple of the page size
 * @param maxDirectoryBytes for the directory's tiles, in whole pages
 * @param windows how many staging windows there may be
 * @param lease how long a reducer may hold a window
 */
public record ServeOptions(
    long maxPinnedBytes,
    int maxRegions,
    int regionBytes,
    int pageBytes,
    long maxDirectoryBytes,
    int windows,
    int windowBytes,
    Duration lease) {

  long inWholePages(long bytes) {
    return (bytes + pageBytes - 1) / pageBytes * pageBytes;
  }
}
