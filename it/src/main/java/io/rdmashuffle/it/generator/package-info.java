/** Draws jobs from seeds, and runs each on stock Spark and with the plugin. */
@NullMarked
package io.rdmashuffle.it.generator;

import org.jspecify.annotations.NullMarked;
