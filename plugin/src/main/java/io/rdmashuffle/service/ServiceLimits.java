package io.rdmashuffle.service;

/**
 * What all applications may take together, beside the budgets for registered memory.
 *
 * @param connections from reducers
 * @param recordBytes the heap for knowing of outputs
 * @param indexBytes the heap for the indexes of outputs that are being read
 * @param openFiles how many files may stay open between their uses
 */
public record ServiceLimits(
    int applications, int connections, long recordBytes, long indexBytes, int openFiles) {}
