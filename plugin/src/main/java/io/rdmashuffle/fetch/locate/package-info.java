/** Internal: reads owners' directories, and caches them. State is on the serial executor. */
@NullMarked
package io.rdmashuffle.fetch.locate;

import org.jspecify.annotations.NullMarked;
