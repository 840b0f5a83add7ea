/** Internal: the native library's loader and its Java declarations. */
@NullMarked
package io.rdmashuffle.nativehelpers;

import org.jspecify.annotations.NullMarked;
