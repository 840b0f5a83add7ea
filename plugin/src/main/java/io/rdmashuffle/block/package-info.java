/**
 * Internal: the seam. Sources below it yield batches of raw bytes, and know nothing of rows or
 * codecs. Readers above it know nothing of connections or attempts.
 */
@NullMarked
package io.rdmashuffle.block;

import org.jspecify.annotations.NullMarked;
