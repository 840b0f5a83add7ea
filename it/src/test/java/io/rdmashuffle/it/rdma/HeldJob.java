package io.rdmashuffle.it.rdma;

import io.rdmashuffle.testing.Guest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A job on two executors whose two reduce tasks each stop after their first record, with seven of
 * their eight partitions still to fetch. They wait on a socket, since they are on different hosts.
 */
final class HeldJob implements AutoCloseable {
  static final Blobs BLOBS = new Blobs(2, 16, 4, 32 << 10);

  private static final int TASKS = 2;
  private static final int DEADLINE_MILLIS = 180_000;

  final JavaFutureAction<List<Integer>> result;

  private final List<Socket> held = new ArrayList<>();

  /** Returns once both tasks are held. */
  HeldJob(JavaSparkContext context) throws IOException {
    InetAddress management = InetAddress.getByName(Guest.here().hostName());
    try (ServerSocket gate = new ServerSocket(0, TASKS, management)) {
      gate.setSoTimeout(DEADLINE_MILLIS);
      InetSocketAddress address = new InetSocketAddress(management, gate.getLocalPort());
      result =
          BLOBS
              .shuffle(context)
              .coalesce(TASKS)
              .mapPartitions(
                  records -> {
                    if (records.hasNext() && TaskContext.get().stageAttemptNumber() == 0) {
                      waitAt(address);
                    }
                    return BLOBS.check(records).iterator();
                  })
              .collectAsync();
      while (held.size() < TASKS) {
        held.add(gate.accept());
      }
    }
  }

  private static void waitAt(InetSocketAddress gate) throws IOException {
    if (TaskContext.get().attemptNumber() == 0) {
      try (Socket socket = new Socket()) {
        socket.connect(gate, DEADLINE_MILLIS);
        socket.setSoTimeout(DEADLINE_MILLIS);
        socket.getInputStream().readAllBytes();
      }
    }
  }

  void resume() throws IOException {
    for (Socket socket : held) {
      socket.close();
    }
  }

  /** Resumes, and checks the result. */
  void finish() throws Exception {
    resume();
    BLOBS.assertComplete(result.get(DEADLINE_MILLIS, TimeUnit.MILLISECONDS));
  }

  @Override
  public void close() throws IOException {
    result.cancel(true);
    resume();
  }
}
