package io.rdmashuffle.doctor;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Provider;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** An endpoint that other probes READ from and WRITE to, and that tests them. For one thread. */
final class Probe implements AutoCloseable {
  private static final int BYTES = 512 << 10;
  private static final int LATENCY_READS = 51;
  private static final int CHAIN_READS = 8;
  private static final long MEASURE_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

  /**
   * What another probe needs to test this one.
   *
   * @param seed of the bytes in {@code source}
   * @param scratch for one visitor at a time
   */
  record Card(
      List<Address> addresses, Token token, long seed, RemoteRegion source, RemoteRegion scratch) {}

  record Speed(double megabytesPerSecond, double latencyMicros) {}

  private final Endpoint endpoint;
  private final Duration timeout;
  private final Region local;
  final Card card;
  private final Random seeds = new Random();
  private long deadlineNanos;

  private Probe(Endpoint endpoint, Duration timeout) throws IOException {
    this.endpoint = endpoint;
    this.timeout = timeout;
    this.local = endpoint.allocate(BYTES, Access.LOCAL);
    long seed = seeds.nextLong();
    Region source = endpoint.allocate(BYTES, Access.REMOTE_READ);
    source.buffer().put(pattern(seed));
    Region scratch = endpoint.allocate(BYTES, Access.REMOTE_READ_WRITE);
    Token token = Token.random();
    List<Address> addresses = endpoint.listen(token, ConnectionHandler.IGNORE).addresses();
    this.card = new Card(addresses, token, seed, source.remote(), scratch.remote());
  }

  static Probe open(TransportOptions options, Provider provider, Duration timeout)
      throws IOException {
    Endpoint endpoint = Endpoint.open(options.withWaitForListener(false), provider);
    try {
      return new Probe(endpoint, timeout);
    } catch (IOException | RuntimeException e) {
      endpoint.close();
      throw e;
    }
  }

  /** Connects to one rail, checks a READ and a WRITE byte for byte, then measures READs. */
  Speed test(Card peer, Address rail) throws IOException {
    try (Connection connection = connect(peer, rail)) {
      verify(connection, peer.source, peer.seed, "READ");
      long seed = seeds.nextLong();
      local.buffer().put(pattern(seed));
      await(connection.write(local, 0, peer.scratch, 0, BYTES, timeLeft()));
      verify(connection, peer.scratch, seed, "WRITE");
      double latencyMicros = latencyMicros(connection, peer.source);
      return new Speed(megabytesPerSecond(connection, peer.source), latencyMicros);
    }
  }

  /** Registers a new file in the directory as an owner would, and READs it. */
  void testFileIn(Path directory) throws IOException {
    long seed = seeds.nextLong();
    Path file = Files.createTempFile(directory, "rdma-doctor", ".data");
    try {
      Files.write(file, pattern(seed));
      try (Region region = endpoint.registerFile(file, 0, BYTES);
          Connection connection = connect(card, card.addresses.get(0))) {
        verify(connection, region.remote(), seed, "READ");
      }
    } finally {
      Files.deleteIfExists(file);
    }
  }

  /** Call it after {@link #testFileIn}. */
  boolean pinsOnlyWritableFiles() {
    return endpoint.domain().pinsOnlyWritableFiles();
  }

  @Override
  public void close() {
    endpoint.close();
  }

  /** Starts the one deadline that all of a connection's steps share. */
  private Connection connect(Card peer, Address rail) throws IOException {
    deadlineNanos = System.nanoTime() + timeout.toNanos();
    return await(endpoint.connect(rail, peer.token, ConnectionHandler.IGNORE, timeout));
  }

  private void verify(Connection connection, RemoteRegion region, long seed, String operation)
      throws IOException {
    local.buffer().put(new byte[BYTES]);
    await(connection.read(region, 0, local, 0, BYTES, timeLeft()));
    int wrong = local.buffer().mismatch(ByteBuffer.wrap(pattern(seed)));
    if (wrong >= 0) {
      throw new IOException("A " + operation + " gave a wrong byte at offset " + wrong);
    }
  }

  private double latencyMicros(Connection connection, RemoteRegion source) throws IOException {
    long[] nanos = new long[LATENCY_READS];
    int count = 0;
    long start = System.nanoTime();
    do {
      long before = System.nanoTime();
      await(connection.read(source, 0, local, 0, Long.BYTES, timeLeft()));
      nanos[count++] = System.nanoTime() - before;
    } while (count < LATENCY_READS && System.nanoTime() - start < MEASURE_NANOS);
    Arrays.sort(nanos, 0, count);
    return nanos[count / 2] / 1e3;
  }

  private double megabytesPerSecond(Connection connection, RemoteRegion source) throws IOException {
    ReadChain chain = new ReadChain();
    for (int read = 0; read < CHAIN_READS; read++) {
      chain.add(source, 0, local, 0, BYTES);
    }
    long bytes = 0;
    long start = System.nanoTime();
    do {
      await(connection.read(chain, timeLeft()));
      bytes += (long) CHAIN_READS * BYTES;
    } while (System.nanoTime() - start < MEASURE_NANOS);
    return bytes * 1e3 / (System.nanoTime() - start);
  }

  private Duration timeLeft() {
    return Duration.ofNanos(Math.max(1_000_000, deadlineNanos - System.nanoTime()));
  }

  private <T> T await(CompletableFuture<T> future) throws IOException {
    return TransportException.await(future, timeLeft());
  }

  private static byte[] pattern(long seed) {
    byte[] bytes = new byte[BYTES];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }
}
