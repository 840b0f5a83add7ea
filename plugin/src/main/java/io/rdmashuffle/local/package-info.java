/** Internal: map output files on this host, their cache, and the source that reads them. */
@NullMarked
package io.rdmashuffle.local;

import org.jspecify.annotations.NullMarked;
