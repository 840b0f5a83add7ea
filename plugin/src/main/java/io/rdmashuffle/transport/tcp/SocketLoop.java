package io.rdmashuffle.transport.tcp;

import io.netty.channel.EventLoop;
import io.rdmashuffle.util.Log;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/** One thread, its sockets, and the two buffers that they share: all of tcp's native memory. */
final class SocketLoop {
  private static final Log LOG = Log.of(SocketLoop.class);
  private static final int SEND_BYTES = 128 << 10;
  private static final int RECEIVE_BYTES = 64 << 10;
  private static final long WAIT_SECONDS = 30;

  final EventLoop thread;
  final ByteBuffer sendBuffer = ByteBuffer.allocateDirect(SEND_BYTES);
  final ByteBuffer receiveBuffer = ByteBuffer.allocateDirect(RECEIVE_BYTES);

  private final Set<PeerSocket> wires = new HashSet<>();
  private boolean closed;

  SocketLoop(EventLoop thread) {
    this.thread = thread;
  }

  /** Any thread. False if this one has ended. */
  boolean execute(Runnable task) {
    try {
      thread.execute(() -> LOG.guard(task));
      return true;
    } catch (RejectedExecutionException ended) {
      return false;
    }
  }

  /** Any other thread. Waits, also when interrupted, until the task has run. */
  void executeAndWait(Runnable task) {
    try {
      if (!thread
          .submit(() -> LOG.guard(task))
          .awaitUninterruptibly(WAIT_SECONDS, TimeUnit.SECONDS)) {
        LOG.warn("stuck", "A tcp thread does not respond. A callback may be blocking it.");
      }
    } catch (RejectedExecutionException ended) {
      LOG.debug("The tcp thread has ended, and its sockets with it");
    }
  }

  Future<?> schedule(Runnable task, long delayNanos) {
    return thread.schedule(() -> LOG.guard(task), delayNanos, TimeUnit.NANOSECONDS);
  }

  /** False after {@link #closeWires}. */
  boolean adopt(PeerSocket wire) {
    return !closed && wires.add(wire);
  }

  void forget(PeerSocket wire) {
    wires.remove(wire);
  }

  void closeWires() {
    closed = true;
    List.copyOf(wires).forEach(PeerSocket::endWithEndpoint);
  }
}
