package io.rdmashuffle.transport;

/**
 * A finished operation.
 *
 * @param connection where it ran; for a striped READ, where its last part ran
 * @param bytes how much it moved
 */
public record Completion(Connection connection, long bytes) {}
