package io.rdmashuffle.fetch.peer;

import java.time.Duration;

/**
 * The bounds and deadlines for dealing with owners.
 *
 * @param maxPeers how many peers may be connected at once
 * @param hasFallback whether blocks can take another way. If not, no peer is ever left alone
 * @param retryAfter how long a failed peer is left alone at first
 */
public record PeerOptions(
    int maxPeers,
    int maxConcurrentConnects,
    Duration connectTimeout,
    Duration readTimeout,
    boolean hasFallback,
    Duration retryAfter) {}
