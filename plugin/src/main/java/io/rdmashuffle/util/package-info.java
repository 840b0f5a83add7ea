/** Internal: logging, threads, clocks, counters and other parts that know nothing of shuffles. */
@NullMarked
package io.rdmashuffle.util;

import org.jspecify.annotations.NullMarked;
