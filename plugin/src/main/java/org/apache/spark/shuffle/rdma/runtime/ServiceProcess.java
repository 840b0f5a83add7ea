package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.host.ExecutorHost;
import io.rdmashuffle.host.HostLimits;
import io.rdmashuffle.host.HostMemory;
import io.rdmashuffle.nativehelpers.NativeLibrary;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.service.daemon.ServiceMetrics;
import io.rdmashuffle.service.daemon.ServiceSocket;
import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.util.JarVersion;
import io.rdmashuffle.util.Log;
import io.rdmashuffle.util.Scheduler;
import io.rdmashuffle.util.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ServiceOptions;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;

/** A running host service: its endpoint, its threads and its sockets. */
final class ServiceProcess implements AutoCloseable {
  private static final Log LOG = Log.of(ServiceProcess.class);
  private static final long LEAST_SWEEP_PAUSE_NANOS = 1_000_000_000;

  private static final long LONGEST_SWEEP_PAUSE_NANOS = 5_000_000_000L;

  /** Between those two, sweeping takes a tenth of one core. */
  private static final int PAUSE_PER_SWEEP = 9;

  private final Endpoint endpoint;
  private final OwnerPlan plan;
  private final ThreadPoolExecutor disk;
  private final ThreadPoolExecutor steps;
  private final ServeHost host;
  private final HostService service;

  /** Its own, since a sweep waits for disks. */
  private final Scheduler sweeper = Scheduler.onOwnThread();

  private ServiceProcess(SparkConf conf, HostLimits limits, Endpoint endpoint) throws IOException {
    this.endpoint = endpoint;
    int devices = endpoint.pinningDevices();
    ExecutorHost where = ServiceOptions.host(limits);
    plan =
        new OwnerPlan(
            conf,
            where,
            HostMemory.OF_THIS_HOST,
            ServiceOptions.memory(conf, where, devices),
            endpoint,
            Path.of(System.getProperty("java.io.tmpdir")));
    disk = Threads.pool("disk", plan.diskThreads);
    steps = Threads.pool("register", plan.diskThreads);
    try {
      host = new ServeHost(endpoint, disk, plan.serveOptions);
    } catch (IOException e) {
      plan.close();
      throw e;
    }
    service = new HostService(host, steps, ServiceOptions.limits(conf, limits, devices));
    plan.start(service::unpin);
  }

  /**
   * Serves until the JVM is told to end.
   *
   * @throws IOException with the cause and the remedy, if it cannot start or a device fails
   */
  static void run(SparkConf conf, Path socketPath) throws IOException {
    NativeLibrary.load();
    ServiceSocket.clear(socketPath);
    HostLimits limits = HostLimits.ofThisProcess();
    try (ServiceMetrics metrics = openMetrics(conf);
        ServiceProcess process =
            Transports.open(
                conf,
                Utils.localHostName(),
                endpoint -> new ServiceProcess(conf, limits, endpoint))) {
      ServiceSocket socket =
          new ServiceSocket(
              socketPath,
              process.service,
              ServiceOptions.maxExecutors(limits),
              process.endpoint.scheduler());
      // The kernel releases everything else.
      Runtime.getRuntime().addShutdownHook(new Threads("stop").newThread(socket::close));
      if (metrics != null) {
        metrics.start(process.service, socket);
      }
      LOG.info(
          "RDMA Shuffle %s serves this host's executors through %s, and listens on %s; %s"
              .formatted(
                  JarVersion.get(),
                  socketPath,
                  process.host.addresses(),
                  process.plan.describeBudget()));
      process.plan.logChoices();
      process.sweep(socket);
      socket.acceptAll();
      Optional<String> failure = process.endpoint.failure();
      if (failure.isPresent()) {
        throw new IOException(failure.get() + ".");
      }
    }
  }

  private static @Nullable ServiceMetrics openMetrics(SparkConf conf) throws IOException {
    int port = Settings.SERVICE_METRICS_PORT.in(conf);
    String address = Settings.TCP_BIND_ADDRESS.in(conf);
    return port == 0
        ? null
        : new ServiceMetrics(
            address.isEmpty()
                ? new InetSocketAddress(port)
                : new InetSocketAddress(InetAddress.getByName(address), port));
  }

  private void sweep(ServiceSocket socket) {
    if (endpoint.failure().isPresent()) {
      socket.close();
      return;
    }
    long start = System.nanoTime();
    LOG.guard(service::sweep);
    long pause = Math.min(LONGEST_SWEEP_PAUSE_NANOS, PAUSE_PER_SWEEP * (System.nanoTime() - start));
    sweeper.schedule(() -> sweep(socket), Math.max(LEAST_SWEEP_PAUSE_NANOS, pause));
  }

  @Override
  public void close() {
    sweeper.close();
    service.close();
    endpoint.close();
    plan.close();
    disk.shutdown();
    steps.shutdown();
  }
}
