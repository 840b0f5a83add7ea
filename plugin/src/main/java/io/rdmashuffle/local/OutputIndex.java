package io.rdmashuffle.local;

/**
 * What a map output's index and checksum files hold, as its writer knows it.
 *
 * @param checksums empty if none are stored
 */
@SuppressWarnings("ArrayRecordComponent")
public record OutputIndex(long[] lengths, long[] checksums) {}
