/** An executor's side of the host service's socket. */
@NullMarked
package io.rdmashuffle.service.link;

import org.jspecify.annotations.NullMarked;
