package io.rdmashuffle.serve;

import java.util.function.Predicate;

/**
 * What one output may take.
 *
 * @param makeRoom is told what is lacking, and returns whether it has freed something
 */
public record Claim(boolean mayPin, boolean mayPage, Predicate<Charge> makeRoom) {}
