/** Internal: what a transport implements, and the base of its connections. */
@NullMarked
package io.rdmashuffle.transport.spi;

import org.jspecify.annotations.NullMarked;
