/** Internal: combines the values of equal keys, on both sides of a shuffle. It knows no blocks. */
@NullMarked
package org.apache.spark.shuffle.rdma.combine;

import org.jspecify.annotations.NullMarked;
