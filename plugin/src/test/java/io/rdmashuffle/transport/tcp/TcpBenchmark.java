package io.rdmashuffle.transport.tcp;

import io.rdmashuffle.transport.Access;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Times READs over loopback against a bare blocking socket that answers the same requests with
 * sendfile. Both ends are in this JVM, the files are cached, and the two take turns.
 */
public final class TcpBenchmark {
  private static final Duration TIMEOUT = Duration.ofSeconds(60);
  private static final int FILES = 400;
  private static final int MIB = 1 << 20;
  private static final int IN_FLIGHT = 4;
  private static final int ROUNDS = 7;
  private static final long ROUND_NANOS = 250_000_000;

  /** Each request reads {@code length} bytes from each of {@code ranges} files. */
  private record Shape(int ranges, int length) {
    int bytes() {
      return ranges * length;
    }
  }

  private final List<FileChannel> channels = new ArrayList<>();
  private final List<RemoteRegion> files = new ArrayList<>();
  private final List<RemoteRegion> memory = new ArrayList<>();

  public static void main(String[] arguments) throws Exception {
    TransportOptions options = TransportOptions.defaults().withTcpBindHost("127.0.0.1");
    try (Endpoint owner = Endpoint.open(options, new TcpProvider());
        Endpoint reader = Endpoint.open(options, new TcpProvider())) {
      new TcpBenchmark().run(owner, reader);
    }
  }

  private void run(Endpoint owner, Endpoint reader) throws Exception {
    for (int i = 0; i < FILES; i++) {
      addSource(owner, i < 16 ? MIB : 16 << 10);
    }
    Token token = Token.random();
    Address address = owner.listen(token, ConnectionHandler.IGNORE).addresses().get(0);
    Connection connection = reader.connect(address, token, ConnectionHandler.IGNORE, TIMEOUT).get();
    System.out.println("ranges x bytes | MB/s: sendfile, tcp from files, tcp from memory");
    for (Shape shape :
        List.of(
            new Shape(FILES, 100),
            new Shape(100, 8 << 10),
            new Shape(16, 40 << 10),
            new Shape(16, 128 << 10),
            new Shape(1, MIB),
            new Shape(8, MIB))) {
      double[][] rates = new double[3][ROUNDS];
      try (Region target = reader.allocate(IN_FLIGHT * shape.bytes(), Access.LOCAL)) {
        for (int round = 0; round < ROUNDS; round++) {
          rates[0][round] = bareRate(shape, target.buffer());
          rates[1][round] = rate(connection, shape, files, target);
          rates[2][round] = rate(connection, shape, memory, target);
        }
      }
      System.out.printf(
          "%3d x %7d | %6.0f %6.0f %6.0f%n",
          shape.ranges, shape.length, median(rates[0]), median(rates[1]), median(rates[2]));
    }
  }

  private void addSource(Endpoint owner, int length) throws IOException {
    byte[] content = new byte[length];
    new Random(files.size()).nextBytes(content);
    Path file = Files.write(Files.createTempFile("tcp-benchmark", ".data"), content);
    channels.add(FileChannel.open(file));
    files.add(owner.registerFile(file, 0, length).remote());
    Files.delete(file);
    Region region = owner.allocate(length, Access.REMOTE_READ);
    region.buffer().put(content);
    memory.add(region.remote());
  }

  private static double rate(
      Connection connection, Shape shape, List<RemoteRegion> sources, Region target)
      throws Exception {
    Queue<CompletableFuture<Completion>> inFlight = new ArrayDeque<>();
    long start = System.nanoTime();
    int requests = 0;
    for (; System.nanoTime() - start < ROUND_NANOS; requests++) {
      if (inFlight.size() == IN_FLIGHT) {
        inFlight.remove().get();
      }
      ReadChain chain = new ReadChain();
      int slot = requests % IN_FLIGHT * shape.bytes();
      for (int i = 0; i < shape.ranges; i++) {
        chain.add(sources.get(i), 0, target, slot + i * shape.length, shape.length);
      }
      inFlight.add(connection.read(chain, TIMEOUT));
    }
    while (!inFlight.isEmpty()) {
      inFlight.remove().get();
    }
    return megabytesPerSecond(requests, shape, start);
  }

  private double bareRate(Shape shape, ByteBuffer target) throws Exception {
    try (ServerSocketChannel listener =
            ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0));
        SocketChannel client = SocketChannel.open(listener.getLocalAddress());
        SocketChannel server = listener.accept()) {
      client.socket().setTcpNoDelay(true);
      server.socket().setTcpNoDelay(true);
      CompletableFuture<Void> serving = CompletableFuture.runAsync(() -> serve(server, shape));
      long start = System.nanoTime();
      client.write(ByteBuffer.allocate(IN_FLIGHT));
      int requests = 0;
      for (int left = IN_FLIGHT; left > 0; requests++) {
        ByteBuffer slot = target.slice(requests % IN_FLIGHT * shape.bytes(), shape.bytes());
        while (slot.hasRemaining()) {
          if (client.read(slot) < 0) {
            throw new IOException("The bare server ended early");
          }
        }
        if (System.nanoTime() - start < ROUND_NANOS) {
          client.write(ByteBuffer.allocate(1));
        } else {
          left--;
        }
      }
      double rate = megabytesPerSecond(requests, shape, start);
      client.shutdownOutput();
      serving.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
      return rate;
    }
  }

  private void serve(SocketChannel socket, Shape shape) {
    try (socket) {
      while (socket.read(ByteBuffer.allocate(1)) > 0) {
        for (FileChannel file : channels.subList(0, shape.ranges)) {
          for (long sent = 0; sent < shape.length; ) {
            sent += file.transferTo(sent, shape.length - sent, socket);
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static double megabytesPerSecond(int requests, Shape shape, long startNanos) {
    return 1e3 * requests * shape.bytes() / (System.nanoTime() - startNanos);
  }

  private static double median(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }
}
