package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Seeded;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Keeps {@code depth} READs in flight, as two chains that are posted again as they complete. Each
 * READ brings other bytes than its target held. Both ends of every READ are checked at once, and
 * the last ones whole after the clock has stopped.
 */
final class ReadLoop {
  static final int CHAINS = 2;
  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  private final Connection connection;
  private final RemoteRegion source;
  private final Region target;
  private final ByteBuffer expected;
  private final int depth;

  ReadLoop(Connection connection, RemoteRegion source, Region target, int depth) {
    this.connection = connection;
    this.source = source;
    this.target = target;
    this.depth = depth;
    expected = content(Math.toIntExact(source.length()));
  }

  /** What the source must hold. It needs room for one READ more than the depth. */
  static ByteBuffer content(int length) {
    return ByteBuffer.wrap(Seeded.bytes(0, length));
  }

  /** Returns the throughput in MB/s. */
  double run(int readBytes, Duration duration) throws IOException {
    long start = System.nanoTime();
    Lane first = new Lane(0, readBytes, start + duration.toNanos());
    Lane second = new Lane(depth / CHAINS, readBytes, start + duration.toNanos());
    first.post();
    second.post();
    CompletableFuture.allOf(first.done, second.done).join(); // Every READ has a deadline.
    double seconds = (System.nanoTime() - start) / 1e9;
    first.checkWhole();
    second.checkWhole();
    return (double) (first.rounds + second.rounds) * depth / CHAINS * readBytes / seconds / 1e6;
  }

  /** One chain's share of the target. Its callbacks come one at a time. */
  private final class Lane {
    private final CompletableFuture<Boolean> done = new CompletableFuture<>();
    private final ByteBuffer actual = target.buffer();
    private final int firstSlot;
    private final int endSlot;
    private final int readBytes;
    private final long endNanos;
    private long rounds;

    Lane(int firstSlot, int readBytes, long endNanos) {
      this.firstSlot = firstSlot;
      this.endSlot = firstSlot + depth / CHAINS;
      this.readBytes = readBytes;
      this.endNanos = endNanos;
    }

    void post() {
      rounds++;
      ReadChain chain = new ReadChain();
      for (int slot = firstSlot; slot < endSlot; slot++) {
        chain.add(source, sourceOffset(slot), target, slot * readBytes, readBytes);
      }
      connection
          .read(chain, TIMEOUT)
          .thenRun(this::completed)
          .exceptionally(
              failure -> {
                done.completeExceptionally(failure);
                return null;
              });
    }

    private void completed() {
      int last = readBytes - Long.BYTES;
      for (int slot = firstSlot; slot < endSlot; slot++) {
        int from = sourceOffset(slot);
        int to = slot * readBytes;
        if (actual.getLong(to) != expected.getLong(from)
            || actual.getLong(to + last) != expected.getLong(from + last)) {
          done.completeExceptionally(wrongBytes());
          return;
        }
      }
      if (System.nanoTime() - endNanos < 0) {
        post();
      } else {
        done.complete(true);
      }
    }

    void checkWhole() throws IOException {
      for (int slot = firstSlot; slot < endSlot; slot++) {
        ByteBuffer read = actual.slice(slot * readBytes, readBytes);
        if (!read.equals(expected.slice(sourceOffset(slot), readBytes))) {
          throw wrongBytes();
        }
      }
    }

    private int sourceOffset(int slot) {
      return (int) ((slot + rounds) % (depth + 1)) * readBytes;
    }

    private IOException wrongBytes() {
      return new IOException("A READ of " + readBytes + " bytes brought the wrong ones");
    }
  }
}
