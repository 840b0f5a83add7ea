package io.rdmashuffle.shuffle;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.rdmashuffle.block.BlockBatch;
import io.rdmashuffle.block.BlockRef;
import io.rdmashuffle.block.BlockSource;
import io.rdmashuffle.block.PeerId;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.fetch.FetchEnvironment;
import io.rdmashuffle.fetch.FetchOptions;
import io.rdmashuffle.fetch.RemoteFetcher;
import io.rdmashuffle.fetch.buffer.BufferOptions;
import io.rdmashuffle.fetch.peer.PeerOptions;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.PagingChoice;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.serve.ServerEvents;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import io.rdmashuffle.util.SerialExecutor;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.apache.commons.io.FileUtils;

/**
 * The CPU that a reducer's process spends outside the kernel for each READ and each byte, from
 * naming a block until its bytes are in the task's array. The owner is another process, on tcp.
 */
public final class FetchBenchmark implements FetchEnvironment {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final int ROUNDS = 5;
  private static final int MAX_WARM_UPS = 20;
  private static final long QUIET_COMPILER_MILLIS = 20;
  private static final int SAMPLED_ROUNDS = 3;

  /** The kernel samples user time in ticks, and a shorter round has too few of them. */
  private static final long ROUND_NANOS = 5_000_000_000L;

  private static final long TICK_NANOS = 10_000_000;

  /** All of them. An adapter opens no file, and a reducer that idles meanwhile runs cold. */
  private static final int OWNERS_OPEN_FILES = 1024;

  /** Between one task's partition and the next one's, as if other executors had run the rest. */
  private static final int STRIDE = 101;

  /**
   * A task reads one block of every map. All bytes of a block are its partition's number.
   *
   * @param first whether every task is its stage's first, which finds nothing of the directory
   *     cached
   */
  private record Shape(int shuffleId, int maps, int partitions, int blockBytes, boolean first) {}

  private static final Shape SMALL = new Shape(0, 400, 8, 100, true);
  private static final Shape LARGE = new Shape(1, 16, 8, 1 << 20, true);

  /** Its entries are several times the cache, so a task still READs those of its partition. */
  private static final Shape LATER = new Shape(2, 400, 2000, 100, false);

  private final byte[] record;
  private final byte[] piece = new byte[32 << 10];

  private FetchBenchmark(byte[] record) {
    this.record = record;
  }

  /** With a directory as its argument, this is the owner. */
  public static void main(String[] arguments) throws Exception {
    TransportOptions options = TransportOptions.defaults().withTcpBindHost("127.0.0.1");
    try (Endpoint endpoint = Endpoint.open(options, new TcpProvider())) {
      if (arguments.length > 0) {
        own(endpoint, Path.of(arguments[0]));
        return;
      }
      Path directory = Files.createTempDirectory("fetch-benchmark");
      try (Child owner = Child.startJava(FetchBenchmark.class, directory.toString())) {
        new FetchBenchmark(HexFormat.of().parseHex(owner.awaitLine("record"))).measure(endpoint);
      } finally {
        FileUtils.deleteDirectory(directory.toFile());
      }
    }
  }

  private static void own(Endpoint endpoint, Path directory) throws Exception {
    OutputFiles files = Owner.filesIn(directory);
    OutputCache cache =
        new OutputCache(
            new DescriptorCache(OWNERS_OPEN_FILES, endpoint.scheduler()),
            1 << 20,
            System::nanoTime);
    ServeOptions options =
        new ServeOptions(
            1L << 30,
            1024,
            1 << 28,
            4096,
            1 << 26,
            1,
            1 << 20,
            TIMEOUT,
            PagingChoice.NOT_ASKED_FOR,
            0,
            PinAllowance.UNLIMITED);
    OutputServer server =
        new OutputServer(
            new ServeHost(endpoint, Runnable::run, options),
            files,
            cache,
            new Counters(),
            ServerEvents.NONE);
    for (Shape shape : List.of(SMALL, LARGE, LATER)) {
      byte[] data = new byte[shape.partitions * shape.blockBytes];
      ByteBuffer index = ByteBuffer.allocate((shape.partitions + 1) * Long.BYTES).putLong(0);
      for (int partition = 0; partition < shape.partitions; partition++) {
        int end = (partition + 1) * shape.blockBytes;
        Arrays.fill(data, end - shape.blockBytes, end, (byte) partition);
        index.putLong(end);
      }
      for (int map = 0; map < shape.maps; map++) {
        Files.write(files.of(shape.shuffleId, map).data(), data);
        Files.write(files.of(shape.shuffleId, map).index(), index.array());
        server.publish(shape.shuffleId, map, shape.shuffleId, null);
      }
    }
    byte[] record = EndpointRecords.encode(server.record(Owner.ID, 256));
    System.out.println("record " + HexFormat.of().formatHex(record));
    Thread.sleep(Duration.ofMinutes(10).toMillis());
  }

  private void measure(Endpoint endpoint) throws Exception {
    FetchOptions options =
        new FetchOptions(
            new BufferOptions(38 << 20, 1, 48 << 20, 1 << 30, 200 << 20),
            new PeerOptions(1, 1, TIMEOUT, TIMEOUT, true, TIMEOUT),
            8 << 20,
            null);
    try (RemoteFetcher fetcher = new RemoteFetcher(endpoint, this, options, new Counters())) {
      report("ns for each READ of 100 bytes, in a stage's first task", fetcher, SMALL, 1);
      reportSerialShare(fetcher, SMALL);
      report("ns for each READ of 100 bytes, in its later tasks", fetcher, LATER, 1);
      reportSerialShare(fetcher, LATER);
      report("ns for each byte of 1 MiB blocks", fetcher, LARGE, LARGE.blockBytes);
    }
  }

  private void report(String what, RemoteFetcher fetcher, Shape shape, int unitsInBlock)
      throws Exception {
    warmUp(fetcher, shape);
    double[] costs = new double[ROUNDS];
    for (int round = 0; round < costs.length; round++) {
      long cpuBefore = userNanos();
      int tasks = runRound(fetcher, shape);
      costs[round] = (double) (userNanos() - cpuBefore) / tasks / shape.maps / unitsInBlock;
    }
    double[] timed = Arrays.stream(costs).sorted().toArray();
    System.out.printf(
        "%.3g (%.3g-%.3g) %s%n", timed[ROUNDS / 2], timed[0], timed[ROUNDS - 1], what);
  }

  /** The compiler's threads are part of the process, and would count for as much as the code. */
  private void warmUp(RemoteFetcher fetcher, Shape shape) throws Exception {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    for (int round = 0; round < MAX_WARM_UPS; round++) {
      long before = compiler.getTotalCompilationTime();
      runRound(fetcher, shape);
      if (compiler.getTotalCompilationTime() - before < QUIET_COMPILER_MILLIS) {
        return;
      }
    }
  }

  /** In rounds of its own, since sampling costs CPU. Any thread may be running that executor. */
  private void reportSerialShare(RemoteFetcher fetcher, Shape shape) throws Exception {
    Path file = Files.createTempFile("fetch-benchmark", ".jfr");
    try (Recording recording = new Recording()) {
      recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
      recording.start();
      for (int round = 0; round < SAMPLED_ROUNDS; round++) {
        runRound(fetcher, shape);
      }
      recording.dump(file);
      List<RecordedEvent> samples =
          RecordingFile.readAllEvents(file).stream()
              .filter(sample -> sample.getStackTrace() != null)
              .toList();
      long serial = samples.stream().filter(FetchBenchmark::isOnSerialExecutor).count();
      System.out.printf(
          "%.0f%% of its Java code ran on the serial executor (%s samples)%n",
          100.0 * serial / samples.size(), samples.size());
    } finally {
      Files.delete(file);
    }
  }

  private static boolean isOnSerialExecutor(RecordedEvent sample) {
    return sample.getStackTrace().getFrames().stream()
        .anyMatch(
            frame -> frame.getMethod().getType().getName().equals(SerialExecutor.class.getName()));
  }

  /** Returns how many tasks ran. */
  private int runRound(RemoteFetcher fetcher, Shape shape) throws Exception {
    long start = System.nanoTime();
    int tasks = 0;
    while (System.nanoTime() - start < ROUND_NANOS) {
      runTask(fetcher, shape, tasks++ * STRIDE % shape.partitions);
    }
    return tasks;
  }

  private void runTask(RemoteFetcher fetcher, Shape shape, int partition) throws Exception {
    List<BlockRef> blocks = new ArrayList<>();
    for (int map = 0; map < shape.maps; map++) {
      blocks.add(new BlockRef(map, map, partition, shape.blockBytes));
    }
    long bytes = 0;
    if (shape.first) {
      fetcher.forget(shape.shuffleId);
    }
    try (BlockSource fetch = fetcher.start(0, shape.shuffleId, Map.of(Reducer.OWNER, blocks))) {
      while (fetch.hasNext()) {
        try (BlockBatch delivery = (BlockBatch) fetch.take()) {
          bytes += drain(delivery.open(0, delivery.length()), partition);
        }
      }
    }
    if (bytes != (long) shape.maps * shape.blockBytes) {
      throw new IOException("Only " + bytes + " bytes arrived");
    }
  }

  private long drain(InputStream in, int partition) throws IOException {
    long bytes = 0;
    for (int count = in.read(piece); count > 0; count = in.read(piece)) {
      if (piece[0] != (byte) partition || piece[count - 1] != (byte) partition) {
        throw new IOException("Wrong bytes for partition " + partition);
      }
      bytes += count;
    }
    return bytes;
  }

  /** Of all threads, the collector's included. */
  private static long userNanos() throws IOException {
    String stat = Files.readString(Path.of("/proc/self/stat"));
    return Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[11]) * TICK_NANOS;
  }

  @Override
  public CompletableFuture<byte[]> endpointRecordOf(PeerId peer) {
    return CompletableFuture.completedFuture(record);
  }

  @Override
  public Executor resolver() {
    return Runnable::run;
  }

  @Override
  public Executor relief() {
    return ForkJoinPool.commonPool();
  }

  @Override
  public Executor disk() {
    return Runnable::run;
  }

  @Override
  public ByteBufAllocator allocator() {
    return UnpooledByteBufAllocator.DEFAULT;
  }

  @Override
  public Path spillFile() throws IOException {
    throw new IOException("Every block fits the pool");
  }
}
