package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.ServiceDaemon;
import io.rdmashuffle.local.SparkLayout;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.service.link.ServiceConnection;
import io.rdmashuffle.util.DirectBuffers;
import io.rdmashuffle.util.Scheduler;
import io.rdmashuffle.util.Units;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/**
 * The host service's memory, and its time to list one more output, as its outputs grow to 100,000.
 */
public final class ServiceScale {
  private static final int PARTITIONS = 200;
  private static final int MAPS_OF_A_SHUFFLE = 10_000;
  private static final int TIMED_OUTPUTS = 500;
  private static final int TIMINGS = 9;
  private static final Duration DEADLINE = Duration.ofMinutes(5);

  private final ServiceDaemon daemon;
  private final ServiceConnection connection;
  private final SparkLayout files;
  private int outputs;

  private ServiceScale(ServiceDaemon daemon, ServiceConnection connection, Path directory)
      throws IOException {
    this.daemon = daemon;
    this.connection = connection;
    Notice.Hello hello = new Notice.Hello("scale", List.of(directory.toString()), 64, "");
    files = new SparkLayout(hello);
    connection.greet(daemon.socket(), hello);
  }

  /** The argument is the plugin's jar. */
  public static void main(String[] args) throws IOException {
    Path directory = Files.createTempDirectory("service-scale");
    try (ServiceDaemon daemon = new ServiceDaemon(Path.of(args[0]), "tcp", List.of());
        ServiceConnection connection = new ServiceConnection(Scheduler.onOwnThread(), DEADLINE)) {
      ServiceScale scale = new ServiceScale(daemon, connection, directory);
      List<List<String>> rows = new ArrayList<>();
      rows.add(List.of("Outputs", "Live heap, MiB", "Directory, MiB", "One more, microseconds"));
      rows.add(List.of("0", mebibytes(scale.liveHeapBytes()), "0", "-"));
      for (int count : List.of(10_000, 25_000, 50_000, 100_000)) {
        rows.add(scale.growTo(count));
      }
      System.out.printf(
          "%nOutputs of %d partitions that their executor has no room for, on tcp, on %s%n%n%s",
          PARTITIONS, Machine.describe(), Table.layOut(rows));
    } finally {
      FileUtils.deleteQuietly(directory.toFile());
    }
  }

  private List<String> growTo(int count) throws IOException {
    list(count - outputs - TIMINGS * TIMED_OUTPUTS);
    List<Double> micros = new ArrayList<>();
    for (int i = 0; i < TIMINGS; i++) {
      micros.add(list(TIMED_OUTPUTS) / 1e3 / TIMED_OUTPUTS);
    }
    return List.of(
        Integer.toString(outputs),
        mebibytes(liveHeapBytes()),
        mebibytes(daemon.metric("directory_bytes")),
        Table.number(Series.of("", micros).median()));
  }

  /**
   * Writes so many outputs, and returns the nanoseconds from telling the service until it has
   * listed them.
   */
  private long list(int count) throws IOException {
    ByteBuffer index = ByteBuffer.allocate(Long.BYTES * (PARTITIONS + 1));
    IntStream.rangeClosed(0, PARTITIONS).forEach(index::putLong);
    List<Notice.Output> notices = new ArrayList<>();
    for (int end = outputs + count; outputs < end; outputs++) {
      int shuffleId = outputs / MAPS_OF_A_SHUFFLE;
      FileUtils.writeByteArrayToFile(
          files.of(shuffleId, outputs).data().toFile(), new byte[PARTITIONS]);
      FileUtils.writeByteArrayToFile(files.of(shuffleId, outputs).index().toFile(), index.array());
      notices.add(new Notice.Output(shuffleId, outputs, Notice.Hold.NO_ROOM, false, false));
    }
    long start = System.nanoTime();
    connection.send(notices);
    // Each output that is listed counts as one page.
    while (daemon.metric("output_bytes") < (long) outputs * DirectBuffers.pageBytes()) {
      if (System.nanoTime() - start > DEADLINE.toNanos()) {
        throw new IOException("The service did not list " + outputs + " outputs: " + daemon.log());
      }
      LockSupport.parkNanos(1_000_000);
    }
    return System.nanoTime() - start;
  }

  private long liveHeapBytes() throws IOException {
    Process jcmd =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/jcmd",
                Long.toString(daemon.pid()),
                "GC.class_histogram")
            .start();
    String histogram = new String(jcmd.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return Long.parseLong(histogram.replaceFirst("(?s).*Total +\\d+ +(\\d+).*", "$1"));
  }

  private static String mebibytes(long bytes) {
    return Table.number((double) bytes / Units.MIB);
  }
}
