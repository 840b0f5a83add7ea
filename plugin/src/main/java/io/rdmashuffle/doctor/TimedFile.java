package io.rdmashuffle.doctor;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.util.Threads;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * A scratch file that this host READs from itself, through the device, by each path that a map
 * output can take. Every byte is checked, while the clock stands. For one thread.
 */
final class TimedFile implements AutoCloseable {
  private static final int PIECE_BYTES = 512 << 10;
  private static final int PIECES_AT_ONCE = 4;
  static final int BATCH_BYTES = PIECES_AT_ONCE * PIECE_BYTES;
  private static final long MEASURE_NANOS = 500_000_000;

  private interface Registrar {
    Region register() throws IOException;
  }

  /** Brings one piece of the file to a slot of the target. */
  private interface Piece {
    CompletableFuture<Completion> read(int offset, int slot);
  }

  private final Endpoint endpoint;
  private final Path path;
  private final byte[] content;
  private final Duration timeout;
  private final Region target;
  private final Region windows;
  private final FileChannel channel;
  private final Connection connection;
  private final ExecutorService copiers =
      Executors.newFixedThreadPool(PIECES_AT_ONCE, new Threads("doctor"));
  private final Map<Integer, CompletableFuture<Boolean>> answers = new ConcurrentHashMap<>();
  private long timedBytes;
  private long timedNanos;

  /** Fills the file, whose length is a number of batches. The endpoint and the path stay yours. */
  TimedFile(Endpoint endpoint, Path path, int length, Duration timeout) throws IOException {
    this.endpoint = endpoint;
    this.path = path;
    this.timeout = timeout;
    content = new byte[length];
    new Random().nextBytes(content);
    Files.write(path, content);
    target = endpoint.allocate(BATCH_BYTES, Access.LOCAL);
    windows = endpoint.allocate(BATCH_BYTES, Access.REMOTE_READ);
    Token token = Token.random();
    ConnectionHandler owner = (from, request) -> copiers.execute(() -> stage(from, request));
    Address address = endpoint.listen(token, owner).addresses().get(0);
    connection = await(endpoint.connect(address, token, this::onStaged, timeout));
    channel = FileChannel.open(path);
  }

  /** In MB/s, as are the other two. */
  double pinned() throws IOException {
    return direct(() -> endpoint.registerFile(path, 0, content.length));
  }

  /** Each READ starts at a page's edge. */
  double paged() throws IOException {
    return direct(() -> endpoint.domain().registerPagedFile(path, 0, content.length, null));
  }

  /** A message asks for each piece, a thread copies it to a window, and an answer says so. */
  double staged() throws IOException {
    RemoteRegion source = windows.remote();
    Piece piece =
        (offset, slot) -> {
          CompletableFuture<Boolean> answer = new CompletableFuture<>();
          answers.put(slot, answer);
          ByteBuffer request = ByteBuffer.allocate(8).putInt(slot).putInt(offset).flip();
          return connection
              .send(request, timeout)
              .thenCompose(sent -> answer)
              .thenCompose(staged -> readInto(slot, source, slot * PIECE_BYTES));
        };
    do {
      readAll(piece);
    } while (timedNanos < MEASURE_NANOS);
    return takeRate();
  }

  /** Registered anew for each pass, since a shuffle READs each page once. */
  private double direct(Registrar registrar) throws IOException {
    do {
      try (Region region = registrar.register()) {
        RemoteRegion source = region.remote();
        readAll((offset, slot) -> readInto(slot, source, offset));
      }
    } while (timedNanos < MEASURE_NANOS);
    return takeRate();
  }

  private CompletableFuture<Completion> readInto(int slot, RemoteRegion source, int offset) {
    return connection.read(source, offset, target, slot * PIECE_BYTES, PIECE_BYTES, timeout);
  }

  private void readAll(Piece piece) throws IOException {
    CompletableFuture<?>[] reads = new CompletableFuture<?>[PIECES_AT_ONCE];
    for (int offset = 0; offset < content.length; offset += BATCH_BYTES) {
      long start = System.nanoTime();
      for (int slot = 0; slot < PIECES_AT_ONCE; slot++) {
        reads[slot] = piece.read(offset + slot * PIECE_BYTES, slot);
      }
      await(CompletableFuture.allOf(reads));
      timedNanos += System.nanoTime() - start;
      timedBytes += BATCH_BYTES;
      int wrong = target.buffer().mismatch(ByteBuffer.wrap(content, offset, BATCH_BYTES));
      if (wrong >= 0) {
        throw new IOException("A READ gave a wrong byte at offset " + (offset + wrong));
      }
    }
  }

  private double takeRate() {
    double rate = timedBytes * 1e3 / timedNanos;
    timedBytes = 0;
    timedNanos = 0;
    return rate;
  }

  private void stage(Connection reader, ByteBuffer request) {
    int slot = request.getInt(0);
    ByteBuffer window = windows.buffer().slice(slot * PIECE_BYTES, PIECE_BYTES);
    try {
      while (window.hasRemaining()) {
        if (channel.read(window, (long) request.getInt(4) + window.position()) < 0) {
          throw new EOFException(path + " was cut short");
        }
      }
      reader.send(request, timeout);
    } catch (IOException e) {
      answers.getOrDefault(slot, new CompletableFuture<>()).completeExceptionally(e);
    }
  }

  private void onStaged(Connection unused, ByteBuffer answer) {
    answers.getOrDefault(answer.getInt(0), new CompletableFuture<>()).complete(true);
  }

  private <T> T await(CompletableFuture<T> future) throws IOException {
    return TransportException.await(future, timeout);
  }

  /** Waits for the copiers, which must not touch a window once the endpoint has freed it. */
  @Override
  public void close() throws IOException {
    connection.close();
    copiers.shutdownNow();
    channel.close();
    try {
      copiers.awaitTermination(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
