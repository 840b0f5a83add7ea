package io.rdmashuffle.service.link;

import io.rdmashuffle.block.UnavailableException;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.CounterSink;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.Notice.Hold;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.PoolJob;
import io.rdmashuffle.util.Scheduler;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells the host service of an executor's outputs, whenever there is one. Tasks only take a note,
 * and never wait for it. The link has a thread while the socket exists, and otherwise looks for the
 * socket now and then. Thread-safe.
 */
public final class ServiceLink implements AutoCloseable {
  private static final Log LOG = Log.of(ServiceLink.class);
  private static final Duration PAUSE = Duration.ofSeconds(1);
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final long LAST_WORDS_MILLIS = 1000;

  /** What the link needs of its executor. It calls these on its own thread. */
  public interface Owner {
    /**
     * Has reducers learn of this service, or that there is none. Throws with the remedy if they
     * could not use it.
     */
    void name(@Nullable Serving service) throws IOException;

    /** Whether the pages of its files may be charged to a memory limit. */
    boolean isConfined();
  }

  private final Path socket;
  private final Notice.Hello hello;
  private final Owner executor;
  private final Scheduler timer;
  private final CounterSink counters;
  private final OutputNotices outputs = new OutputNotices();
  private final Threads threads = new Threads("service");

  // These pass from the timer to the thread and back.
  private @Nullable FileIdentity lastTried;
  private long retryNanos;
  private boolean confined;

  private volatile @Nullable Thread thread;
  private volatile @Nullable ServiceConnection connection;
  private volatile boolean closed;

  public ServiceLink(
      Path socket, Notice.Hello hello, Owner executor, Scheduler timer, CounterSink counters) {
    this.socket = socket;
    this.hello = hello;
    this.executor = executor;
    this.timer = timer;
    this.counters = counters;
  }

  /** Call once, when the executor's own record has been published. */
  public void start() {
    timer.schedule(this::lookForService, 0);
  }

  public void committed(int shuffleId, long mapId, boolean registered, boolean hasChecksums) {
    outputs.committed(shuffleId, mapId, registered ? Hold.REGISTERED : Hold.NO_ROOM, hasChecksums);
  }

  public void withdrawn(int shuffleId, long mapId) {
    outputs.withdrawn(shuffleId, mapId);
  }

  public void removed(int shuffleId) {
    outputs.removed(shuffleId);
  }

  /** A socket that has failed is left alone for a while, unless a new service has replaced it. */
  private void lookForService() {
    FileIdentity found = socket.toFile().exists() ? identityOfSocket() : null;
    if (!closed
        && found != null
        && (!found.equals(lastTried) || timer.nanoTime() - retryNanos >= 0)) {
      lastTried = found;
      if (PoolJob.start(this::startThread, this::run)) {
        return;
      }
    }
    lookAgainLater();
  }

  private @Nullable FileIdentity identityOfSocket() {
    try {
      return FileIdentity.of(socket);
    } catch (IOException justRemoved) {
      return null;
    }
  }

  private void startThread(Runnable work) {
    Thread started = threads.newThread(work);
    thread = started;
    started.start();
  }

  private void lookAgainLater() {
    if (!closed) {
      timer.schedule(this::lookForService, PAUSE.toNanos());
    }
  }

  private void run() {
    try (ServiceConnection opened = new ServiceConnection(timer, TIMEOUT)) {
      connection = opened;
      if (!closed) {
        tell(opened);
      }
    } catch (ServiceConnection.RefusedException | UnavailableException e) {
      LOG.warn(
          "refused",
          "RDMA Shuffle does without the host service on %s. %s".formatted(socket, e.getMessage()));
    } catch (IOException | InterruptedException e) {
      if (!closed) {
        LOG.info(
            "lost",
            "No host service answers on %s (%s), so this executor does without."
                .formatted(socket, e.getMessage()));
      }
    } finally {
      retryNanos = timer.nanoTime() + TIMEOUT.toNanos();
      lookAgainLater();
    }
  }

  private void tell(ServiceConnection service) throws IOException, InterruptedException {
    Serving record = service.greet(socket, hello);
    executor.name(record);
    LOG.info(
        "The host service on %s serves this executor's outputs too, on %s"
            .formatted(socket, record.addresses()));
    outputs.setListener(true);
    try {
      while (outputs.await(PAUSE)) {
        if (!outputs.isEmpty()) {
          // A limit can come later, and pages keep their charge when it goes.
          confined = confined || executor.isConfined();
          List<Notice.Output> batch = outputs.take(confined);
          service.send(batch);
          counters.add(Counter.OUTPUTS_TOLD, batch.size());
        }
        service.requireOpen();
      }
    } finally {
      outputs.setListener(false);
      if (!closed) {
        executor.name(null);
      }
    }
  }

  /**
   * Gives the last outputs a moment to reach the service. Call it once the executor's pins are
   * gone, since the service then needs their room.
   */
  @Override
  public void close() {
    closed = true;
    outputs.close();
    Thread running = thread;
    try {
      if (running != null) {
        running.join(LAST_WORDS_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    ServiceConnection last = connection;
    if (last != null) {
      last.close();
    }
  }
}
