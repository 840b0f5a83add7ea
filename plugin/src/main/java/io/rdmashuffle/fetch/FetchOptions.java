package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/**
 * A reducer's bounds and deadlines.
 *
 * @param checksum makes Spark's checksum, or null if blocks go unchecked
 */
public record FetchOptions(
    BufferOptions buffers, PeerOptions peers, @Nullable Supplier<Checksum> checksum) {}
