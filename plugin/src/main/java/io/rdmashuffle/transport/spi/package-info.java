/** Internal: what a transport implements, and the parts that transports share. */
@NullMarked
package io.rdmashuffle.transport.spi;

import org.jspecify.annotations.NullMarked;
