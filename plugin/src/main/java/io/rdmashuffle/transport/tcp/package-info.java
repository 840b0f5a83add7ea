/**
 * The transport API over sockets, on Netty. It is not RDMA: the owner's threads serve each READ.
 */
@NullMarked
package io.rdmashuffle.transport.tcp;

import org.jspecify.annotations.NullMarked;
