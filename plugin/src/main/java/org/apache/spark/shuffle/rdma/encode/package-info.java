/** Internal: turns serialized records into the bytes of blocks. It knows no memory or files. */
@NullMarked
package org.apache.spark.shuffle.rdma.encode;

import org.jspecify.annotations.NullMarked;
