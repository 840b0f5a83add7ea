/** The benchmarks behind {@code it/bench}. Internal. */
@NullMarked
package io.rdmashuffle.it.bench;

import org.jspecify.annotations.NullMarked;
