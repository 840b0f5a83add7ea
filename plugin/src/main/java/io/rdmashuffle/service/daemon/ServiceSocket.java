package io.rdmashuffle.service.daemon;

import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.service.Quota;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PoolJob;
import io.rdmashuffle.util.Scheduler;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;

/**
 * The Unix socket on which executors find the service. Any user may connect, and the kernel says
 * who has. Thread-safe.
 */
public final class ServiceSocket implements AutoCloseable {
  private static final Log LOG = Log.of(ServiceSocket.class);
  private static final int BACKLOG = 1024;
  private static final long ACCEPT_PAUSE_NANOS = 200_000_000;
  private static final int FILE_TYPE_BITS = 0xf000;
  private static final int SOCKET_TYPE = 0xc000;

  private final Path path;
  private final HostService service;
  private final Scheduler timer;
  private final Quota sessions;
  private final ServerSocketChannel socket;
  private final Threads threads = new Threads("executor");
  private final Set<SocketChannel> open = ConcurrentHashMap.newKeySet();
  private final AtomicLong refusals = new AtomicLong();

  /** Call {@link #clear} first. The socket appears when every user can connect to it. */
  public ServiceSocket(Path path, HostService service, int maxExecutors, Scheduler timer)
      throws IOException {
    this.path = path;
    this.service = service;
    this.timer = timer;
    this.sessions = new Quota(maxExecutors);
    this.socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    Path unfinished =
        path.resolveSibling(
            "." + Long.toString(ProcessHandle.current().pid(), Character.MAX_RADIX));
    try {
      Files.deleteIfExists(unfinished);
      socket.bind(UnixDomainSocketAddress.of(unfinished), BACKLOG);
      Files.setPosixFilePermissions(unfinished, PosixFilePermissions.fromString("rw-rw-rw-"));
      Files.move(unfinished, path, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      socket.close();
      Files.deleteIfExists(unfinished);
      throw unusable(path, e);
    }
  }

  /**
   * Makes the socket's directory, and removes a socket that a killed service has left.
   *
   * @throws IOException if a service runs there, or something else is in the way
   */
  public static void clear(Path path) throws IOException {
    try {
      Files.createDirectories(path.toAbsolutePath().getParent());
    } catch (IOException e) {
      throw unusable(path, e);
    }
    if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    if (((int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS) & FILE_TYPE_BITS)
        != SOCKET_TYPE) {
      throw new IOException(path + " exists and is no socket. Move it away, or name another path.");
    }
    try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
      probe.configureBlocking(false);
      probe.connect(UnixDomainSocketAddress.of(path));
    } catch (ConnectException nobodyListens) {
      Files.delete(path);
      return;
    }
    throw new IOException("Another service listens on " + path + ". Stop that one first.");
  }

  private static IOException unusable(Path path, IOException cause) {
    return new IOException(
        "Cannot listen on %s (%s). Give this user its directory, or set spark.shuffle.rdma.service.socket here and in the applications."
            .formatted(path, cause),
        cause);
  }

  /** Returns when the socket has been closed. */
  public void acceptAll() {
    while (socket.isOpen()) {
      try {
        admit(socket.accept());
      } catch (IOException e) {
        if (socket.isOpen()) {
          LOG.warn(
              "accept",
              "Cannot accept an executor (%s). Check the limit on open files.".formatted(e));
          LockSupport.parkNanos(ACCEPT_PAUSE_NANOS);
        }
      }
    }
  }

  private void admit(SocketChannel channel) throws IOException {
    boolean started = false;
    try {
      int user = NativeHelpers.peerUser(channel);
      if (sessions.take(user, 1)) {
        started =
            PoolJob.start(
                session -> threads.newThread(session).start(), () -> serve(channel, user));
        sessions.giveBack(user, started ? 0 : 1);
      }
      if (!started) {
        refusals.incrementAndGet();
        ExecutorSession.refuse(
            channel,
            user,
            "The user has too many executors connected. Check the service's limits on open files and threads.");
      }
    } finally {
      if (!started) {
        channel.close();
      }
    }
  }

  private void serve(SocketChannel channel, int user) {
    open.add(channel);
    try {
      if (socket.isOpen() && !new ExecutorSession(service, channel, user, timer).serve()) {
        refusals.incrementAndGet();
      }
    } finally {
      open.remove(channel);
      sessions.giveBack(user, 1);
      IOUtils.closeQuietly(channel);
    }
  }

  /** How many connections it has ended itself. */
  public long refusals() {
    return refusals.get();
  }

  @Override
  public void close() {
    FileUtils.deleteQuietly(path.toFile());
    IOUtils.closeQuietly(socket);
    open.forEach(IOUtils::closeQuietly);
  }
}
