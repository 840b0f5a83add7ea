/**
 * Internal: the reducer. It starts no threads. Its state belongs to one serial executor, unless a
 * class says otherwise.
 */
@NullMarked
package io.rdmashuffle.fetch;

import org.jspecify.annotations.NullMarked;
