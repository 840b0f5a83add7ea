/** Internal: sorts a task's records by key. It knows no blocks. */
@NullMarked
package org.apache.spark.shuffle.rdma.sort;

import org.jspecify.annotations.NullMarked;
