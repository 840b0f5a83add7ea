/**
 * One-sided READ and WRITE, and small messages, over RDMA verbs or TCP. Start at {@link
 * io.rdmashuffle.transport.Endpoint}.
 *
 * <p>Futures complete, and handlers run, on the transport's own threads. Never block in them.
 */
@NullMarked
package io.rdmashuffle.transport;

import org.jspecify.annotations.NullMarked;
