/** Internal: owners' endpoint records, connections and health. State is on the serial executor. */
@NullMarked
package io.rdmashuffle.fetch.peer;

import org.jspecify.annotations.NullMarked;
