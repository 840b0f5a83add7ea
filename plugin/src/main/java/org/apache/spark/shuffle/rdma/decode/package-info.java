/** Internal: turns raw bytes into records. It knows no peers, paths or attempts. */
@NullMarked
package org.apache.spark.shuffle.rdma.decode;

import org.jspecify.annotations.NullMarked;
