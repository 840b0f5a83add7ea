/** Internal: an executor's shared parts. They need a block resolver, and no shuffle manager. */
@NullMarked
package org.apache.spark.shuffle.rdma.runtime;

import org.jspecify.annotations.NullMarked;
