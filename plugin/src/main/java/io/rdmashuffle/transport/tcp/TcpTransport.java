package io.rdmashuffle.transport.tcp;

import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.concurrent.EventExecutor;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.spi.EndpointConfig;
import io.rdmashuffle.transport.spi.Link;
import io.rdmashuffle.transport.spi.Transport;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The host's TCP stack, with a fixed number of threads for all sockets. Thread-safe. */
final class TcpTransport implements Transport {
  /** The kernel cuts it to its own limit. Every executor of a stage may connect at once. */
  private static final int BACKLOG = 4096;

  private static final long SHUTDOWN_SECONDS = 30;

  final EndpointConfig options;

  final SocketLimit admission;

  private final Link link;
  private final EventLoopGroup threads;
  private final List<SocketLoop> loops = new ArrayList<>();
  private final AtomicInteger turn = new AtomicInteger();
  private final Set<TcpListener> listeners = ConcurrentHashMap.newKeySet();

  /** Guarded by this. */
  private boolean disconnected;

  TcpTransport(EndpointConfig options) throws IOException {
    this.options = options;
    admission = new SocketLimit(options.maxAcceptedConnections);
    link = new Link(HostAddresses.toBind(options.tcpBindHost), 0, "");
    try {
      threads = new NioEventLoopGroup(options.tcpThreads, new Threads("tcp"));
    } catch (IllegalStateException e) {
      throw new IOException("Cannot open a selector for tcp. Check ulimit -n.", e);
    }
    try {
      for (EventExecutor thread : threads) {
        loops.add(new SocketLoop((EventLoop) thread));
      }
    } catch (OutOfMemoryError e) {
      threads.shutdownGracefully(0, 0, TimeUnit.SECONDS);
      throw new IOException(e.getMessage() + ". Raise -XX:MaxDirectMemorySize.", e);
    }
  }

  @Override
  public Kind kind() {
    return Kind.TCP;
  }

  @Override
  public List<Link> links() {
    return List.of(link);
  }

  @Override
  public DeviceDomain newDomain() {
    return new RegionTable();
  }

  @Override
  public synchronized Listening listen(Link on, int port, Acceptor acceptor) throws IOException {
    if (disconnected) {
      throw new IOException("The endpoint is closed");
    }
    ServerSocketChannel socket = ServerSocketChannel.open();
    try {
      socket.bind(new InetSocketAddress(on.ip(), port), BACKLOG);
      Address address = advertised(socket.socket().getLocalPort());
      TcpListener listener = new TcpListener(this, socket, address, acceptor);
      listeners.add(listener);
      listener.start();
      return listener;
    } catch (IOException | RuntimeException e) {
      socket.close();
      if (e instanceof BindException && e.toString().contains("denied")) {
        throw new IOException("This user may not listen on port " + port + ". Choose another.", e);
      }
      throw e;
    }
  }

  private Address advertised(int boundPort) throws IOException {
    String host = options.tcpAdvertisedHost;
    int port = options.tcpAdvertisedPort;
    return new Address(
        Kind.TCP,
        host.isEmpty() ? HostAddresses.toAdvertise(link.ip()) : host,
        port == 0 ? boundPort : port);
  }

  /** The kernel's routes choose the source address, whatever the listeners are bound to. */
  @Override
  public CompletableFuture<Connection> connect(Call call) {
    return Dialer.dial(this, call);
  }

  @Override
  public void disconnectAll() {
    synchronized (this) {
      disconnected = true;
    }
    List.copyOf(listeners).forEach(TcpListener::close);
    for (SocketLoop loop : loops) {
      if (loop.thread.inEventLoop()) {
        loop.closeWires();
      } else {
        loop.executeAndWait(loop::closeWires);
      }
    }
  }

  /** The loops' buffers are left to the garbage collector, since a stuck thread may use them. */
  @Override
  public void close() {
    disconnectAll();
    threads.shutdownGracefully(0, SHUTDOWN_SECONDS, TimeUnit.SECONDS);
    if (!isOwnThread()) {
      threads.terminationFuture().awaitUninterruptibly(SHUTDOWN_SECONDS, TimeUnit.SECONDS);
    }
  }

  SocketLoop nextLoop() {
    return loops.get(Math.floorMod(turn.getAndIncrement(), loops.size()));
  }

  boolean isOwnThread() {
    return loops.stream().anyMatch(loop -> loop.thread.inEventLoop());
  }

  void forget(TcpListener listener) {
    listeners.remove(listener);
  }
}
