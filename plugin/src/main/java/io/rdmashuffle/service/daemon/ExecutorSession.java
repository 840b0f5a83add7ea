package io.rdmashuffle.service.daemon;

import io.rdmashuffle.local.SparkLayout;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.NoticeFormat;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.service.ServedExecutor;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.commons.io.IOUtils;

/**
 * One executor's connection. It has a thread of its own, so an executor that sends too fast, or
 * names a slow disk, holds up only itself.
 */
record ExecutorSession(HostService service, SocketChannel channel, int user, Scheduler timer) {
  private static final Log LOG = Log.of(ExecutorSession.class);
  private static final long HELLO_NANOS = Duration.ofSeconds(10).toNanos();

  /** Returns when the executor has ended, or with false when it has been refused. */
  boolean serve() {
    Runnable cancelDeadline = timer.schedule(() -> IOUtils.closeQuietly(channel), HELLO_NANOS);
    try {
      InputStream in = new BufferedInputStream(Channels.newInputStream(channel));
      Notice first = NoticeFormat.read(in);
      cancelDeadline.run();
      if (first != null) {
        serve(expect(Notice.Hello.class, first), in);
      }
      return true;
    } catch (ClosedChannelException | SocketException gone) {
      return true;
    } catch (IOException | InvalidPathException e) {
      refuse(channel, user, String.valueOf(e.getMessage()));
      return false;
    } finally {
      cancelDeadline.run();
    }
  }

  private void serve(Notice.Hello hello, InputStream in) throws IOException {
    if (hello.directories().stream().noneMatch(name -> Files.isDirectory(Path.of(name)))) {
      throw new IOException(
          "The service cannot see %s. Run it as the user of Spark's shuffle service, where paths mean the same as for executors."
              .formatted(hello.directories().get(0)));
    }
    long heapBytes =
        1024 + hello.directories().stream().mapToLong(name -> 64 + 2L * name.length()).sum();
    try (ServedExecutor writer =
        service.join(
            user, hello.application(), new OwnedFiles(user), new SparkLayout(hello), heapBytes)) {
      if (!sendQuietly(channel, new Notice.Welcome(writer.service()))) {
        return;
      }
      for (Notice next = NoticeFormat.read(in); next != null; next = NoticeFormat.read(in)) {
        writer.tell(expect(Notice.Output.class, next));
      }
    }
  }

  private static <T> T expect(Class<T> type, Notice notice) throws IOException {
    if (!type.isInstance(notice)) {
      throw new IOException("A notice came out of its order.");
    }
    return type.cast(notice);
  }

  static void refuse(SocketChannel channel, int user, String reason) {
    Notice.Refusal refusal = new Notice.Refusal(reason);
    LOG.warn(
        "user " + user, "Refusing a connection of user %s. %s".formatted(user, refusal.reason()));
    sendQuietly(channel, refusal);
  }

  /** The two notices of a connection always fit its socket's buffer, so this never waits. */
  private static boolean sendQuietly(SocketChannel channel, Notice notice) {
    try {
      channel.write(ByteBuffer.wrap(NoticeFormat.encode(notice)));
      return true;
    } catch (IOException gone) {
      return false;
    }
  }
}
