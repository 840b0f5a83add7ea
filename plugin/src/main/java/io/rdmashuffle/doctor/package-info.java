/** Internal: the doctor. Its command line is public. Only ClusterJob and Rank need Spark. */
@NullMarked
package io.rdmashuffle.doctor;

import org.jspecify.annotations.NullMarked;
