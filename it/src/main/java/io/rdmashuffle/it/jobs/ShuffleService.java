package io.rdmashuffle.it.jobs;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.util.Utils;

/** Spark's external shuffle service, able to merge pushed blocks, in this JVM on a free port. */
public final class ShuffleService implements AutoCloseable {
  private final ExternalBlockHandler handler;
  private final TransportContext transport;
  private final TransportServer server;

  public ShuffleService() throws IOException {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    handler = new ExternalBlockHandler(conf, null, new RemoteBlockPushResolver(conf, null));
    transport = new TransportContext(conf, handler);
    // Where the workers of a local cluster are.
    server = transport.createServer(Utils.localHostName(), 0, List.of());
  }

  public int port() {
    return server.getPort();
  }

  /** What an application sets to use it. */
  public Map<String, String> settings() {
    return Map.of(
        "spark.shuffle.service.enabled",
        "true",
        "spark.shuffle.service.port",
        Integer.toString(port()));
  }

  @Override
  public void close() {
    server.close();
    transport.close();
    handler.close();
  }
}
