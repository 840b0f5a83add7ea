package io.rdmashuffle.shuffle;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.local.OutputCache;
import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.serve.OutputServer;
import io.rdmashuffle.serve.PagingChoice;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.serve.ServerEvents;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Paging;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import io.rdmashuffle.transport.verbs.BreakableVerbs;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A real {@link OutputServer} with one staging window, and no Spark. */
final class Owner implements AutoCloseable {
  static final String ID = "7";
  static final int WINDOW_BYTES = 32 << 10;
  static final Duration LONG_LEASE = Duration.ofMinutes(1);

  final BreakableVerbs verbs = new BreakableVerbs();
  final Endpoint endpoint;
  final OutputServer server;

  /** Runs on the disk thread, before each request is served. */
  volatile Runnable beforeRequest = () -> {};

  private final ExecutorService disk = Executors.newSingleThreadExecutor();
  private final OutputCache cache;
  private final OutputFiles files;
  private final Counters counters = new Counters();

  /** On verbs, with no paging. */
  Owner(Path directory, long pinBudget, Duration lease) throws IOException {
    this(Kind.VERBS, directory, pinBudget, 0, lease);
  }

  Owner(Kind kind, Path directory, long pinBudget, long pagedBudget, Duration lease)
      throws IOException {
    endpoint = open(kind, verbs);
    cache =
        new OutputCache(new DescriptorCache(64, endpoint.scheduler()), 1 << 20, System::nanoTime);
    files = filesIn(directory);
    Paging paging = PagingChoice.NOT_ASKED_FOR;
    if (pagedBudget > 0) {
      paging = endpoint.testPaging(directory);
      assertThat(paging.mode()).as(paging.reason()).isNotEqualTo(Paging.Mode.NONE);
    }
    ServeOptions options =
        new ServeOptions(
            pinBudget,
            256,
            1 << 20,
            4096,
            1 << 20,
            1,
            WINDOW_BYTES,
            lease,
            paging,
            pagedBudget,
            PinAllowance.UNLIMITED);
    server =
        new OutputServer(
            new ServeHost(endpoint, this::serve, options),
            files,
            cache,
            counters,
            ServerEvents.NONE);
  }

  static Endpoint open(Kind kind, BreakableVerbs verbs) throws IOException {
    TransportOptions options = TransportOptions.defaults().withWaitForListener(false);
    return kind == Kind.VERBS
        ? Endpoint.open(options, verbs)
        : Endpoint.open(options.withTcpBindHost("127.0.0.1"), new TcpProvider());
  }

  static OutputFiles filesIn(Path directory) {
    return (shuffle, map) -> {
      String name = "shuffle_" + shuffle + "_" + map;
      return new OutputFiles.Paths(
          directory.resolve(name + ".data"), directory.resolve(name + ".index"), null);
    };
  }

  /** Takes a directory and a pin budget, publishes shuffle 1, and serves until it is killed. */
  public static void main(String[] arguments) throws Exception {
    try (Owner owner = new Owner(Path.of(arguments[0]), Long.parseLong(arguments[1]), LONG_LEASE)) {
      owner.publish(Outputs.of(1));
      System.out.println("record " + owner.recordInHex());
      Thread.sleep(Duration.ofMinutes(10).toMillis());
    }
  }

  /** The stage that writes a shuffle has that shuffle's id. */
  Outputs publish(Outputs outputs) throws IOException {
    for (int map = 0; map < outputs.maps(); map++) {
      outputs.write(files, map);
      server.publish(outputs.shuffleId(), map, outputs.shuffleId(), null);
    }
    return outputs;
  }

  void remove(Outputs outputs) throws IOException {
    outputs.delete(files);
    server.remove(outputs.shuffleId());
  }

  EndpointRecord.Serving record() {
    return server.record(ID, 256);
  }

  String recordInHex() {
    return HexFormat.of().formatHex(EndpointRecords.encode(record()));
  }

  long counter(String name) {
    return counters.snapshot(true).get(name);
  }

  private void serve(Runnable request) {
    disk.execute(
        () -> {
          beforeRequest.run();
          request.run();
        });
  }

  @Override
  public void close() {
    server.close();
    endpoint.close();
    disk.shutdownNow();
    cache.close();
  }
}
