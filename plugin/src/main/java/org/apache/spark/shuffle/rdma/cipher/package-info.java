/** Internal: Spark's I/O encryption of shuffle blocks, without a stream for each. */
@NullMarked
package org.apache.spark.shuffle.rdma.cipher;

import org.jspecify.annotations.NullMarked;
