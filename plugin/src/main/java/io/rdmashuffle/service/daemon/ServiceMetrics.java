package io.rdmashuffle.service.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.PrometheusText;
import io.rdmashuffle.service.HostService;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.util.List;

/** Serves the service's totals to Prometheus. They name no application and no user. */
public final class ServiceMetrics implements AutoCloseable {
  private static final List<Counter> COUNTERS =
      List.of(
          Counter.PINNED_BYTES,
          Counter.PINNED_BUDGET,
          Counter.PAGED_BYTES,
          Counter.OUTPUT_BYTES,
          Counter.DIRECTORY_BYTES,
          Counter.REGIONS,
          Counter.CONNECTIONS_ACCEPTED,
          Counter.STAGING_LEASES,
          Counter.STAGING_SERVED_BYTES,
          Counter.STAGING_EXPIRED_LEASES,
          Counter.OUTPUTS_REGISTERED,
          Counter.OUTPUTS_UNREGISTERED,
          Counter.OUTPUTS_REFUSED,
          Counter.EVICTIONS,
          Counter.UNPINNED_BYTES,
          Counter.UNEXPECTED_ERRORS);

  private final HttpServer server;

  /** Takes the port, so that a taken one stops the service before executors rely on it. */
  public ServiceMetrics(InetSocketAddress address) throws IOException {
    // The JDK's server has one thread, and by default waits for a silent client for ever.
    System.setProperty("sun.net.httpserver.maxReqTime", "5");
    System.setProperty("sun.net.httpserver.maxRspTime", "5");
    System.setProperty("jdk.httpserver.maxConnections", "64");
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new IOException(
          "Cannot serve metrics on %s (%s). Choose another spark.shuffle.rdma.service.metricsPort."
              .formatted(address, e.getMessage()),
          e);
    }
  }

  public void start(HostService service, ServiceSocket socket) {
    server.createContext("/metrics", exchange -> send(exchange, pageOf(service, socket)));
    server.start();
  }

  private static String pageOf(HostService service, ServiceSocket socket) {
    PrometheusText page = new PrometheusText("rdma_shuffle_service_");
    page.add(
        "applications",
        "Applications that have an executor or a map output here.",
        service.applications());
    page.add("executors", "Executors that are connected.", service.executors());
    page.add("outputs", "Map outputs that the service knows.", service.outputs());
    page.add(
        "refusals_total",
        "Connections from executors that it ended. Its log says why.",
        socket.refusals());
    COUNTERS.forEach(counter -> page.add(counter, service.count(counter)));
    return page.toString();
  }

  private static void send(HttpExchange exchange, String page) throws IOException {
    try (exchange) {
      byte[] bytes = page.getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
      exchange.sendResponseHeaders(HttpURLConnection.HTTP_OK, bytes.length);
      exchange.getResponseBody().write(bytes);
    }
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
