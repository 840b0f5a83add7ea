/** Internal: what an owner and a reducer agree on. Everything read is checked before use. */
@NullMarked
package io.rdmashuffle.protocol;

import org.jspecify.annotations.NullMarked;
