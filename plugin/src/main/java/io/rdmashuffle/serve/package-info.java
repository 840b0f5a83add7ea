/** Internal: the owner of map outputs. It starts no threads. */
@NullMarked
package io.rdmashuffle.serve;

import org.jspecify.annotations.NullMarked;
