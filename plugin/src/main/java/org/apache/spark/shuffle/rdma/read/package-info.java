/** Internal: the reduce side, from Spark's list of blocks to a task's records. */
@NullMarked
package org.apache.spark.shuffle.rdma.read;

import org.jspecify.annotations.NullMarked;
