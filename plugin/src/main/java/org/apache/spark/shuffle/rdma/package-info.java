/** Spark's side. Only the name of {@code RdmaShuffleManager} and its counters are public API. */
@NullMarked
package org.apache.spark.shuffle.rdma;

import org.jspecify.annotations.NullMarked;
