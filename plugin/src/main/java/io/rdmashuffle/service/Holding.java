package io.rdmashuffle.service;

/** How much one shuffle has of one budget. */
record Holding(
    ServedApplication application,
    int shuffleId,
    long amount,
    KnownShuffle.Use use,
    long lastUseNanos) {}
