package io.rdmashuffle.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * Endpoints, regions and waits for tests of one transport. It closes what a test opened, and fails
 * a test that logs a bug or leaves a thread behind.
 */
public abstract class TransportFixture {
  /** For whatever should succeed. An emulated guest is 10 to 20 times slower than its host. */
  protected static final Duration PATIENCE = Duration.ofSeconds(60);

  protected static final int MIB = 1 << 20;

  protected final Token token = Token.random();
  @TempDir protected Path directory;

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private long bugsBefore;
  private Set<Thread> threadsBefore;

  protected abstract Provider provider();

  protected abstract Kind kind();

  /** An address of this host on which the transport runs. */
  protected abstract InetAddress ipv4();

  /** The same for IPv6. Abort the test if there is none. */
  protected abstract InetAddress ipv6();

  /** Options with which an endpoint listens on this address and no other. */
  protected abstract TransportOptions optionsOn(InetAddress address);

  @BeforeEach
  void noteBugsAndThreads() {
    bugsBefore = Log.bugs();
    threadsBefore = transportThreads();
  }

  @AfterEach
  void closeAndCheckBugsAndThreads() throws Exception {
    closeAll();
    assertThat(Log.bugs()).as("logged bugs").isEqualTo(bugsBefore);
  }

  /** Closes everything, the newest first, and waits until the transport's threads have ended. */
  protected final void closeAll() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
    eventually("the threads end", () -> threadsBefore.containsAll(transportThreads()));
  }

  private static Set<Thread> transportThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("rdma-shuffle-"))
        .collect(Collectors.toSet());
  }

  protected final <T extends AutoCloseable> T closeLater(T resource) {
    opened.push(resource);
    return resource;
  }

  protected final TransportOptions options() {
    return optionsOn(ipv4());
  }

  protected final Endpoint open(TransportOptions options) throws IOException {
    return closeLater(Endpoint.open(options, provider()));
  }

  protected final Server server() throws IOException {
    return server(options());
  }

  protected final Server server(TransportOptions options) throws IOException {
    Endpoint endpoint = open(options);
    Events events = new Events();
    return new Server(endpoint, endpoint.listen(token, events), events);
  }

  protected final Connection connect(Endpoint from, Address to) throws Exception {
    return await(from.connect(to, token, ConnectionHandler.IGNORE, PATIENCE));
  }

  protected final Pair pair() throws Exception {
    return pair(options(), options());
  }

  protected final Pair pair(TransportOptions ofServer, TransportOptions ofClient) throws Exception {
    Server server = server(ofServer);
    Endpoint client = open(ofClient);
    Events events = new Events();
    Connection outgoing = await(client.connect(server.address(), token, events, PATIENCE));
    return new Pair(server, client, events, outgoing, server.events().nextOpened());
  }

  /** Proves that the connection carries a READ. */
  protected static void assertReads(Endpoint owner, Endpoint reader, Connection connection)
      throws Exception {
    byte[] content = randomBytes(1000);
    try (Region source = filled(owner, content, Access.REMOTE_READ);
        Region target = reader.allocate(content.length, Access.LOCAL)) {
      await(connection.read(source.remote(), 0, target, 0, content.length, PATIENCE));
      assertThat(bytesOf(target)).isEqualTo(content);
    }
  }

  protected static <T> T await(CompletableFuture<T> future) throws Exception {
    return future.get(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS);
  }

  /** Waits for the future to fail for one of these reasons. */
  protected static TransportException assertFails(CompletableFuture<?> future, Reason... reasons) {
    Throwable thrown = catchThrowable(() -> await(future));
    assertThat(thrown)
        .isInstanceOf(ExecutionException.class)
        .hasCauseInstanceOf(TransportException.class);
    TransportException failure = TransportException.from(thrown);
    assertThat(failure.reason()).as(failure.getMessage()).isIn((Object[]) reasons);
    return failure;
  }

  /** The same, for a failure that must name its connection. */
  protected static void assertFailsOn(
      Connection connection, CompletableFuture<?> future, Reason... reasons) {
    TransportException failure = assertFails(future, reasons);
    assertThat(failure.connection()).isSameAs(connection);
    assertThat(failure)
        .hasMessageContaining(connection.kind() + " connection " + connection.qpNum());
  }

  protected static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertThat(deadline - System.nanoTime()).as("time left until " + what).isPositive();
      Thread.sleep(5);
    }
  }

  /** The same bytes for the same length. */
  protected static byte[] randomBytes(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  protected static Region filled(Endpoint owner, byte[] content, Access access) throws IOException {
    Region region = owner.allocate(content.length, access);
    region.buffer().put(content);
    return region;
  }

  protected final Path fileOf(byte[] content) throws IOException {
    return Files.write(Files.createTempFile(directory, "region", ".data"), content);
  }

  protected static byte[] bytesOf(Region region) {
    return bytesOf(region.buffer());
  }

  protected static byte[] bytesOf(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(buffer.position(), bytes);
    return bytes;
  }

  /** 100 GiB of READs, which are unfinished for as long as a test needs. Both have a MiB. */
  protected static ReadChain endless(Region source, Region target) {
    RemoteRegion remote = source.remote();
    ReadChain chain = new ReadChain();
    for (int i = 0; i < 100 << 10; i++) {
      chain.add(remote, 0, target, 0, MIB);
    }
    return chain;
  }

  /** A listening endpoint. */
  public record Server(Endpoint endpoint, Listener listener, Events events) {
    public Address address() {
      return listener.addresses().get(0);
    }
  }

  /** Both ends of one connection. */
  public record Pair(
      Server server,
      Endpoint client,
      Events clientEvents,
      Connection outgoing,
      Connection accepted) {
    public Region source(byte[] content) throws IOException {
      return filled(server.endpoint(), content, Access.REMOTE_READ);
    }

    public Region target(int length) throws IOException {
      return client.allocate(length, Access.LOCAL);
    }

    public CompletableFuture<Completion> readEndlessly(Duration timeout) throws IOException {
      return outgoing.read(endless(source(new byte[MIB]), target(MIB)), timeout);
    }
  }

  /** A handler that keeps what it hears. */
  public static class Events implements ConnectionHandler {
    public final BlockingQueue<Connection> opened = new LinkedBlockingQueue<>();
    public final BlockingQueue<ByteBuffer> messages = new LinkedBlockingQueue<>();
    public final BlockingQueue<TransportException> closed = new LinkedBlockingQueue<>();

    @Override
    public void onOpen(Connection connection) {
      opened.add(connection);
    }

    @Override
    public void onMessage(Connection connection, ByteBuffer message) {
      messages.add(message);
    }

    @Override
    public void onClose(Connection connection, TransportException cause) {
      closed.add(cause);
    }

    public Connection nextOpened() throws InterruptedException {
      return next(opened, "onOpen");
    }

    public byte[] nextMessage() throws InterruptedException {
      return bytesOf(next(messages, "onMessage"));
    }

    public TransportException nextClosed() throws InterruptedException {
      return next(closed, "onClose");
    }

    private static <T> T next(BlockingQueue<T> queue, String call) throws InterruptedException {
      T next = queue.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
      assertThat(next).as("a call of " + call).isNotNull();
      return next;
    }
  }
}
