package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * A reducer's bounds and deadlines.
 *
 * @param directoryCacheBytes the heap for what has been read of owners' directories
 * @param checksum makes Spark's checksum, or null if blocks go unchecked
 */
public record FetchOptions(
    BufferOptions buffers,
    PeerOptions peers,
    long directoryCacheBytes,
    @Nullable Supplier<Checksum> checksum) {}
