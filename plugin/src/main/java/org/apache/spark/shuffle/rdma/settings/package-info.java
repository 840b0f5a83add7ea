/** Internal: the settings, declared once, and the memory plan that follows from them. */
@NullMarked
package org.apache.spark.shuffle.rdma.settings;

import org.jspecify.annotations.NullMarked;
