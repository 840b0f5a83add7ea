package org.apache.spark.shuffle.rdma.runtime;

import io.rdmashuffle.transport.Endpoint;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Provider;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import io.rdmashuffle.transport.verbs.VerbsProvider;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.Settings;

/** Opens the transports that are set, or tcp alone if verbs cannot run. */
final class Transports {
  private static final Log LOG = Log.of(Transports.class);

  /** Builds something on an endpoint, and takes that over unless it throws. */
  interface User<T> {
    T startOn(Endpoint endpoint) throws IOException;
  }

  private Transports() {}

  /**
   * Throws IOException with the cause and the remedy.
   *
   * @param host the name under which Spark knows this host
   */
  static <T> T open(SparkConf conf, String host, User<T> user) throws IOException {
    List<Kind> kinds = Settings.TRANSPORTS.in(conf);
    TransportOptions options = ComponentOptions.transport(conf, host);
    try {
      return open(options, kinds, user);
    } catch (IOException e) {
      if (kinds.size() == 1) {
        throw e;
      }
      T tcpOnly = open(options, List.of(Kind.TCP), user);
      LOG.warn("verbs", "RDMA is not in use here, only tcp. " + e.getMessage());
      return tcpOnly;
    }
  }

  private static <T> T open(TransportOptions options, List<Kind> kinds, User<T> user)
      throws IOException {
    Provider[] providers =
        kinds.stream()
            .map(kind -> kind == Kind.VERBS ? new VerbsProvider() : new TcpProvider())
            .toArray(Provider[]::new);
    Endpoint endpoint = Endpoint.open(options, providers);
    try {
      return user.startOn(endpoint);
    } catch (IOException | RuntimeException e) {
      endpoint.close();
      throw e;
    }
  }
}
