/** The host service's sockets, and its guard on users' files. */
@NullMarked
package io.rdmashuffle.service.daemon;

import org.jspecify.annotations.NullMarked;
