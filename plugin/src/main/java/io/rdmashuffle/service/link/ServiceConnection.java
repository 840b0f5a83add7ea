package io.rdmashuffle.service.link;

import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.NoticeFormat;
import io.rdmashuffle.protocol.ProtocolException;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * One connection to a host service. Its calls block, each until a deadline. Any thread may close
 * it.
 */
public final class ServiceConnection implements AutoCloseable {

  /**
   * The service runs, and will not serve this executor. The message gives the cause and the remedy.
   */
  public static final class RefusedException extends IOException {
    RefusedException(String message) {
      super(message);
    }
  }

  private interface Step<T> {
    T run() throws IOException;
  }

  private final SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
  private final Scheduler timer;
  private final Duration timeout;

  public ServiceConnection(Scheduler timer, Duration timeout) throws IOException {
    this.timer = timer;
    this.timeout = timeout;
  }

  /** Connects, and returns the record by which this application's reducers reach the service. */
  public EndpointRecord.Serving greet(Path socket, Notice.Hello hello) throws IOException {
    inTime(() -> channel.connect(UnixDomainSocketAddress.of(socket)));
    send(List.of(hello));
    if (inTime(this::receive).orElse(null) instanceof Notice.Welcome welcome) {
      return welcome.service();
    }
    throw new IOException("it closed the connection");
  }

  public void send(List<? extends Notice> notices) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (Notice notice : notices) {
      bytes.write(NoticeFormat.encode(notice));
    }
    try {
      inTime(() -> channel.write(ByteBuffer.wrap(bytes.toByteArray())));
    } catch (IOException e) {
      // A service that refuses says why, and then closes.
      inTime(this::receive);
      throw e;
    }
  }

  /**
   * Throws if the service has closed the connection. After its welcome it sends nothing else,
   * except a refusal.
   */
  void requireOpen() throws IOException {
    ByteBuffer first = ByteBuffer.allocate(1);
    channel.configureBlocking(false);
    int count = channel.read(first);
    channel.configureBlocking(true);
    if (count > 0) {
      inTime(
          () ->
              receive(
                  new SequenceInputStream(
                      new ByteArrayInputStream(first.array()), Channels.newInputStream(channel))));
    }
    if (count != 0) {
      throw new IOException("it closed the connection");
    }
  }

  /** Says that nothing follows, and throws unless the service has taken all that was sent. */
  public void finish() throws IOException {
    channel.shutdownOutput();
    inTime(this::receive);
  }

  private Optional<Notice> receive() throws IOException {
    return receive(Channels.newInputStream(channel));
  }

  private static Optional<Notice> receive(InputStream in) throws IOException {
    Notice notice;
    try {
      notice = NoticeFormat.read(in);
    } catch (ProtocolException e) {
      throw new RefusedException(
          e.isOtherVersion()
              ? "It is of another version. Run it from the same jar as the executors."
              : "Another program listens there. " + e.getMessage());
    }
    if (notice instanceof Notice.Refusal refusal) {
      throw new RefusedException(refusal.reason());
    }
    return Optional.ofNullable(notice);
  }

  private <T> T inTime(Step<T> step) throws IOException {
    Runnable cancel = timer.schedule(this::close, timeout.toNanos());
    try {
      return step.run();
    } catch (ClosedChannelException e) {
      throw new IOException("it did not answer within " + timeout.toSeconds() + " s", e);
    } finally {
      cancel.run();
    }
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      Log.of(ServiceConnection.class).debug("The socket ends with the process: " + e);
    }
  }
}
