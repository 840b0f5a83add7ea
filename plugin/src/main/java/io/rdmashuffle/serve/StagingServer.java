package io.rdmashuffle.serve;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.Extent;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.protocol.Message.BlockName;
import io.rdmashuffle.protocol.Message.Locate;
import io.rdmashuffle.protocol.Message.Range;
import io.rdmashuffle.protocol.Message.Stage;
import io.rdmashuffle.protocol.Messages;
import io.rdmashuffle.protocol.ProtocolException;
import io.rdmashuffle.serve.StagingWindows.Window;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PoolJob;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** The owner's side of the staged path. Requests come on transport threads and run on disk ones. */
final class StagingServer implements ConnectionHandler {
  private static final Log LOG = Log.of(StagingServer.class);
  private static final int MAX_WAITING_REQUESTS = 4096;

  private final OutputFiles files;
  private final OutputCache cache;
  private final OutputRegistry registry;
  private final StagingWindows windows;
  private final Executor disk;
  private final ServeOptions options;
  private final AtomicInteger waitingRequests = new AtomicInteger();
  private final Counters counters;
  private final ServerEvents events;

  StagingServer(
      ServeHost host,
      OutputFiles files,
      OutputCache cache,
      OutputRegistry registry,
      StagingWindows windows,
      Counters counters,
      ServerEvents events) {
    this.events = events;
    this.counters = counters;
    this.files = files;
    this.cache = cache;
    this.registry = registry;
    this.windows = windows;
    this.disk = host.disk;
    this.options = host.options;
  }

  @Override
  public void onOpen(Connection connection) {
    counters.add(Counter.CONNECTIONS_ACCEPTED, 1);
  }

  @Override
  public void onClose(Connection connection, TransportException cause) {
    counters.add(Counter.CONNECTIONS_ACCEPTED, -1);
    windows.endLeasesOf(connection);
  }

  @Override
  public void onMessage(Connection connection, ByteBuffer bytes) {
    LOG.guard(() -> serve(connection, bytes));
  }

  private void serve(Connection connection, ByteBuffer bytes) {
    Message message;
    try {
      message = Messages.decode(bytes);
    } catch (ProtocolException e) {
      dismiss(connection, String.valueOf(e.getMessage()));
      return;
    }
    if (message instanceof Message.Release) {
      windows.release(message.id(), connection);
    } else if (message instanceof Message.Reading reading) {
      if (admit(connection, reading)) {
        events.onReading(reading.shuffleId(), () -> ready(connection, reading));
      }
    } else if (message instanceof Locate locate) {
      if (admit(connection, locate) && !PoolJob.start(disk, () -> locate(connection, locate))) {
        turnAway(connection, locate);
      }
    } else if (message instanceof Stage stage && bytesOf(stage) <= options.windowBytes()) {
      if (admit(connection, stage)) {
        windows.take(
            connection,
            window -> stage(connection, stage, window),
            () -> turnAway(connection, stage));
      }
    } else {
      dismiss(connection, "It sent an answer, or asked for more than a window holds.");
    }
  }

  private static void dismiss(Connection connection, String why) {
    LOG.warn("malformed", "Closing " + connection + ". " + why);
    connection.close();
  }

  private boolean admit(Connection connection, Message request) {
    if (waitingRequests.incrementAndGet() <= MAX_WAITING_REQUESTS && events.admitsRequest()) {
      return true;
    }
    waitingRequests.decrementAndGet();
    reply(connection, new Message.Refused(request.id(), true));
    return false;
  }

  private void stopsWaiting() {
    waitingRequests.decrementAndGet();
    events.onRequestLeft();
  }

  /** The reducer asks again after a pause. */
  private void turnAway(Connection connection, Message request) {
    stopsWaiting();
    reply(connection, new Message.Refused(request.id(), true));
  }

  private void ready(Connection connection, Message.Reading request) {
    stopsWaiting();
    reply(connection, new Message.Ready(request.id()));
  }

  private void locate(Connection connection, Locate request) {
    stopsWaiting();
    List<Extent> extents = new ArrayList<>();
    for (BlockName block : request.blocks()) {
      int from = block.partition();
      int to = from + block.partitions();
      registry.retireIfChanged(request.shuffleId(), block.mapId());
      try (MapOutput output =
          cache.openCurrent(files, request.shuffleId(), block.mapId(), from, to)) {
        Extent first = output.extentOf(from);
        extents.add(block.partitions() == 1 ? first : first.through(output.extentOf(to - 1)));
      } catch (IOException e) {
        LOG.warn("locate", "A reducer asked for a block that cannot be read here: " + e);
        extents.add(Extent.MISSING);
      }
    }
    reply(connection, new Message.Located(request.id(), extents));
  }

  private void stage(Connection connection, Stage request, Window window) {
    stopsWaiting();
    Message.Staged staged = null;
    try {
      if (connection.isOpen()) {
        fill(window.prepare(), request);
        counters.add(Counter.STAGING_SERVED_BYTES, bytesOf(request));
        staged = leaseOut(connection, request, window);
      }
    } catch (IOException e) {
      LOG.warn("stage", "Cannot stage blocks for a reducer: " + e);
      request.ranges().forEach(each -> registry.retireIfChanged(request.shuffleId(), each.mapId()));
      reply(connection, new Message.Refused(request.id(), false));
    } finally {
      if (staged == null) {
        windows.putBack(window);
      }
    }
  }

  private Message.Staged leaseOut(Connection connection, Stage request, Window window) {
    var remote = window.remote();
    Message.Staged staged =
        new Message.Staged(
            request.id(), windows.lease(window, connection), windows.openRequests(), remote);
    reply(connection, staged)
        .whenComplete(
            (sent, failure) -> {
              if (failure != null) {
                windows.expire(staged.leaseId());
              }
            });
    return staged;
  }

  private void fill(ByteBuffer window, Stage request) throws IOException {
    for (Range range : request.ranges()) {
      try (MapOutput output = cache.openData(files, request.shuffleId(), range.mapId())) {
        if (output.generation != range.generation()) {
          // It may be this index that is out of date.
          cache.forget(files, request.shuffleId(), range.mapId());
          throw new IOException(output.path + " was written again since its blocks were located");
        }
        output.read(window.limit(window.position() + range.length()), range.offset());
      }
    }
  }

  private static long bytesOf(Stage request) {
    return request.ranges().stream().mapToLong(Range::length).sum();
  }

  private CompletableFuture<Completion> reply(Connection connection, Message answer) {
    return connection.send(Messages.encode(answer), options.lease());
  }
}
