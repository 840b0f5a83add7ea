package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.BufferPool.Buffer;
import io.rdmashuffle.transport.spi.Log;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Where a load's bytes wait for their task: in lent buffers, on the heap or in a file. They come in
 * pieces of one length, but for the last.
 */
abstract class Store {
  /** This executor's fault, not the peer's. Another attempt may pick a disk that has room. */
  static final class DiskFailure extends UncheckedIOException {
    DiskFailure(IOException cause) {
      super(
          ("This executor cannot write a fetched block to its own disk (%s). Check the space and"
                  + " the permissions in spark.local.dir.")
              .formatted(cause),
          cause);
    }
  }

  final Context context;
  final long length;
  final int pieceBytes;

  private Store(Context context, long length, int pieceBytes) {
    this.context = context;
    this.length = length;
    this.pieceBytes = pieceBytes;
  }

  /** Null if the pool cannot lend all of it now. */
  static @Nullable Store tryLent(Context context, long length, int pieceBytes) {
    Lent store = new Lent(context, length, pieceBytes);
    for (int piece = 0; piece < store.pieces(); piece++) {
      Buffer buffer = context.pool().tryLend(store.lengthOf(piece));
      if (buffer == null) {
        store.discard();
        return null;
      }
      store.buffers.add(buffer);
      store.views[piece] = buffer.bytes();
    }
    return store;
  }

  static Store onHeap(Context context, long length, int pieceBytes) {
    return new Heap(context, length, pieceBytes);
  }

  static Store onDisk(Context context, long length, int pieceBytes) {
    return new Disk(context, length, pieceBytes);
  }

  final int pieces() {
    return Math.toIntExact((length + pieceBytes - 1) / pieceBytes);
  }

  final int lengthOf(int piece) {
    return (int) Math.min(pieceBytes, length - (long) piece * pieceBytes);
  }

  /** The bytes of heap that this takes. */
  long heapBytes() {
    return 0;
  }

  boolean isFile() {
    return false;
  }

  /** Has a piece READ into a registered buffer, and keeps it. */
  abstract CompletableFuture<?> fill(int piece, Function<Buffer, CompletableFuture<?>> read);

  /** The filled store for its task, on whose thread it is then used. */
  abstract Payload payload(Runnable release);

  /** Call once, when no fill is running and the payload has been released or was never made. */
  abstract void discard();

  private abstract static class InMemory extends Store {
    final ByteBuffer[] views;

    InMemory(Context context, long length, int pieceBytes) {
      super(context, length, pieceBytes);
      views = new ByteBuffer[pieces()];
    }

    @Override
    final Payload payload(Runnable release) {
      return new Payload() {
        @Override
        public ByteBuffer from(long offset) {
          return views[(int) (offset / pieceBytes)].clear().position((int) (offset % pieceBytes));
        }

        @Override
        public void release() {
          release.run();
        }
      };
    }
  }

  private static final class Lent extends InMemory {
    final List<Buffer> buffers = new ArrayList<>();

    Lent(Context context, long length, int pieceBytes) {
      super(context, length, pieceBytes);
    }

    @Override
    CompletableFuture<?> fill(int piece, Function<Buffer, CompletableFuture<?>> read) {
      return read.apply(buffers.get(piece));
    }

    @Override
    void discard() {
      buffers.forEach(Buffer::free);
    }
  }

  private static final class Heap extends InMemory {
    Heap(Context context, long length, int pieceBytes) {
      super(context, length, pieceBytes);
    }

    @Override
    long heapBytes() {
      return length;
    }

    @Override
    CompletableFuture<?> fill(int piece, Function<Buffer, CompletableFuture<?>> read) {
      return context
          .pool()
          .withTransit(
              lengthOf(piece), buffer -> read.apply(buffer).thenRun(() -> keep(piece, buffer)));
    }

    private void keep(int piece, Buffer buffer) {
      views[piece] = ByteBuffer.allocate(lengthOf(piece)).put(buffer.bytes());
      context.stats().add(FetchStats.Event.BYTES_COPIED, lengthOf(piece));
    }

    @Override
    void discard() {}
  }

  private static final class Disk extends Store {
    private static final Log LOG = Log.of(Disk.class);
    private static final int READ_BYTES = 256 << 10;

    /** Made by the first write. Guarded by this store, since disk threads share it. */
    private @Nullable Path path;

    Disk(Context context, long length, int pieceBytes) {
      super(context, length, pieceBytes);
    }

    @Override
    boolean isFile() {
      return true;
    }

    @Override
    CompletableFuture<?> fill(int piece, Function<Buffer, CompletableFuture<?>> read) {
      return context
          .pool()
          .withTransit(
              lengthOf(piece),
              buffer -> read.apply(buffer).thenCompose(done -> keep(piece, buffer)));
    }

    private CompletableFuture<Void> keep(int piece, Buffer buffer) {
      ByteBuffer bytes = buffer.bytes();
      Runnable write = () -> write(bytes, (long) piece * pieceBytes);
      return context.serial().adopt(CompletableFuture.runAsync(write, context.host().disk()));
    }

    private void write(ByteBuffer bytes, long offset) {
      try (FileChannel file =
          FileChannel.open(path(), StandardOpenOption.WRITE, StandardOpenOption.CREATE)) {
        while (bytes.hasRemaining()) {
          file.write(bytes, offset + bytes.position());
        }
        context.stats().add(FetchStats.Event.BYTES_SPILLED, bytes.limit());
      } catch (IOException e) {
        throw new DiskFailure(e);
      }
    }

    private synchronized Path path() throws IOException {
      if (path == null) {
        path = context.host().spillFile();
      }
      return path;
    }

    @Override
    Payload payload(Runnable release) {
      ByteBuffer buffer = ByteBuffer.allocate((int) Math.min(READ_BYTES, length));
      return new FilePayload(this::read, length, buffer, release);
    }

    private void read(ByteBuffer into, long offset) throws IOException {
      try (RandomAccessFile file = new RandomAccessFile(path().toFile(), "r")) {
        file.seek(offset);
        file.readFully(into.array(), into.arrayOffset(), into.limit());
      }
    }

    @Override
    void discard() {
      context.host().disk().execute(this::delete);
    }

    private synchronized void delete() {
      try {
        if (path != null) {
          Files.deleteIfExists(path);
        }
      } catch (IOException e) {
        LOG.warn("delete", "Cannot delete a temporary file: " + e);
      }
    }
  }
}
