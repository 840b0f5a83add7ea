package io.rdmashuffle.local;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Set;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * A file that many threads read by position. Killing one task would close a FileChannel for all of
 * them, so this is an asynchronous channel whose reads run on the calling thread.
 */
final class SharedFile implements Closeable {
  private static final CallerRuns CALLER_RUNS = new CallerRuns();

  /** The JDK reads into the heap through a native buffer as large, which each thread then keeps. */
  private static final int MAX_HEAP_READ_BYTES = 128 << 10;

  private final Path path;
  private final AsynchronousFileChannel channel;

  SharedFile(Path path) throws IOException {
    this.path = path;
    this.channel = AsynchronousFileChannel.open(path, Set.of(StandardOpenOption.READ), CALLER_RUNS);
  }

  long size() throws IOException {
    return channel.size();
  }

  /** Fills the buffer's remaining bytes. */
  void read(ByteBuffer into, long offset) throws IOException {
    int end = into.limit();
    int step = into.isDirect() ? Integer.MAX_VALUE : MAX_HEAP_READ_BYTES;
    for (long at = offset; into.position() < end; ) {
      into.limit(into.position() + Math.min(step, end - into.position()));
      int count = readSome(into, at);
      if (count < 0) {
        throw new EOFException(path + " ends before offset " + at);
      }
      at += count;
    }
  }

  private int readSome(ByteBuffer into, long offset) throws IOException {
    try {
      return channel.read(into, offset).get();
    } catch (ExecutionException e) {
      throw new IOException("Cannot read " + path + ": " + e.getCause(), e);
    } catch (InterruptedException e) {
      throw new IllegalStateException("The read had finished, so there was no wait", e);
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private static final class CallerRuns extends AbstractExecutorService {
    @Override
    public void execute(Runnable task) {
      task.run();
    }

    @Override
    public void shutdown() {}

    @Override
    public List<Runnable> shutdownNow() {
      return List.of();
    }

    @Override
    public boolean isShutdown() {
      return false;
    }

    @Override
    public boolean isTerminated() {
      return false;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
      return false;
    }
  }
}
