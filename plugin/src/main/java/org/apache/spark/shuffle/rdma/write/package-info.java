/** Internal: the map side, from a task's records to Spark's files. */
@NullMarked
package org.apache.spark.shuffle.rdma.write;

import org.jspecify.annotations.NullMarked;
