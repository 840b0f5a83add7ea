/** The RDMA transport: reliable connections through rdma_cm, on InfiniBand or RoCE. */
@NullMarked
package io.rdmashuffle.transport.verbs;

import org.jspecify.annotations.NullMarked;
