package io.rdmashuffle.transport;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * One queue pair, or one socket. Every method is thread-safe and none blocks.
 *
 * <p>Only the side that connected may READ and WRITE. Both sides may send.
 *
 * <p>Operations complete in the order they were submitted, on a transport thread. They fail with a
 * {@link TransportException} that names this connection. A failure or a missed deadline breaks the
 * connection and fails the other operations as {@code FLUSHED}. The one exception is {@code BUSY}:
 * with {@link #MAX_WAITING_OPERATIONS} waiting, a further one fails at once and harms nothing.
 *
 * <p>Memory that an operation names belongs to the transport until its future completes, with
 * either outcome. Cancelling the future does not give the memory back sooner.
 */
public interface Connection extends AutoCloseable {
  /** The longest message. */
  int MAX_MESSAGE_BYTES = 2040;

  /** The most operations that may be unfinished at once. A chain counts as one. */
  int MAX_WAITING_OPERATIONS = 4096;

  /** What carries this connection. */
  Kind kind();

  /** The queue pair's number, or on tcp a number of the socket's own. Still valid after close. */
  int qpNum();

  /** This side's address. Still valid after close. */
  InetSocketAddress localAddress();

  /** The peer's address. Still valid after close. */
  InetSocketAddress peerAddress();

  /** The most payload in one packet. A transport that cuts no packets itself has no limit. */
  @Internal
  default int pathMtuBytes() {
    return Integer.MAX_VALUE;
  }

  /** Counts as a use, so that the idle timeout starts again. */
  @Internal
  default void markUsed() {}

  /** Whether this thread would start an operation itself, with no other ahead of it. */
  @Internal
  default boolean isFreeOnThisThread() {
    return false;
  }

  /** False once the connection has broken or is closing. It never opens again. */
  boolean isOpen();

  /**
   * Posts a chain of READs, which succeeds when all of them have. After a failure the targets'
   * content is undefined. Leave the chain unchanged until then.
   *
   * @throws IllegalArgumentException for an empty chain, a timeout that is not positive, a target
   *     of another endpoint, or a source with no key for the peer's device
   * @throws IllegalStateException on an accepted connection, or if a target is closed
   */
  CompletableFuture<Completion> read(ReadChain chain, Duration timeout);

  /** One READ. Throws what {@link ReadChain#add} and {@link #read(ReadChain, Duration)} throw. */
  default CompletableFuture<Completion> read(
      RemoteRegion source,
      long sourceOffset,
      Region target,
      int targetOffset,
      int length,
      Duration timeout) {
    return read(new ReadChain().add(source, sourceOffset, target, targetOffset, length), timeout);
  }

  /**
   * WRITEs from a {@link Access#LOCAL} region into the peer's, and succeeds when the bytes are
   * there. Fails as {@code REMOTE_ACCESS} unless that is {@link Access#REMOTE_READ_WRITE}. Throws
   * as a READ does.
   */
  CompletableFuture<Completion> write(
      Region source,
      int sourceOffset,
      RemoteRegion target,
      long targetOffset,
      int length,
      Duration timeout);

  /**
   * Sends the buffer's remaining bytes as one message, and succeeds when the peer's transport has
   * it. The bytes are copied before this returns, and the buffer's position stays.
   *
   * @throws IllegalArgumentException above {@link #MAX_MESSAGE_BYTES}; the connection is unharmed
   */
  CompletableFuture<Completion> send(ByteBuffer message, Duration timeout);

  /**
   * Begins to close. Unfinished operations fail as {@code CLOSED}, and then the handler hears
   * {@link ConnectionHandler#onClose}. Closing twice is harmless.
   */
  @Override
  void close();
}
