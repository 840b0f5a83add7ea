/** Internal: metrics, the UI tab and the summary. The data path never calls into this package. */
@NullMarked
package org.apache.spark.shuffle.rdma.monitor;

import org.jspecify.annotations.NullMarked;
