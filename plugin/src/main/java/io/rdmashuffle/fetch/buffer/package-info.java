/** Internal: the pool, and where a transfer lands. State is on the serial executor. */
@NullMarked
package io.rdmashuffle.fetch.buffer;

import org.jspecify.annotations.NullMarked;
