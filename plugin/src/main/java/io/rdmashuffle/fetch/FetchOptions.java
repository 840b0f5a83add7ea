package io.rdmashuffle.fetch;

import java.time.Duration;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * A reducer's bounds and deadlines.
 *
 * @param poolBytes registered buffers, and so the most bytes in flight for the whole executor
 * @param windowBytes the most that one fetch reads ahead of its task
 * @param maxHeapBytes what all fetches together may copy to the heap when the pool is short
 * @param maxInMemoryBytes a longer block goes to disk
 * @param maxPeers how many peers may be connected at once
 * @param retryAfter how long a failed peer is left alone at first; zero if there is no fallback
 * @param checksum makes Spark's checksum, or null if blocks go unchecked
 */
public record FetchOptions(
    int poolBytes,
    long windowBytes,
    long maxHeapBytes,
    long maxInMemoryBytes,
    int maxPeers,
    int maxConcurrentConnects,
    Duration connectTimeout,
    Duration readTimeout,
    Duration retryAfter,
    @Nullable Supplier<Checksum> checksum) {
  public static final int MIN_POOL_BYTES = 256 << 10;
}
