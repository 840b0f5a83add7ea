/** Internal: the doctor. Its command line is public. Only ClusterJob and BarrierRank need Spark. */
@NullMarked
package io.rdmashuffle.doctor;

import org.jspecify.annotations.NullMarked;
