/** Internal: what differs between Spark's versions. */
@NullMarked
package org.apache.spark.shuffle.rdma.compat;

import org.jspecify.annotations.NullMarked;
