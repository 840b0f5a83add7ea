package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.ServiceDaemon;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Spark's shuffle service and the host service, each in a process of its own on this host. */
final class Services implements AutoCloseable {
  private final int port;
  private final Process sparks;
  private final ServiceDaemon ours;

  Services(Options options) throws IOException {
    if (!options.master.isEmpty()) {
      throw new IOException("this suite starts its own services, so it takes no --master");
    }
    try (ServerSocket free = new ServerSocket(0)) {
      port = free.getLocalPort();
    }
    ProcessBuilder builder =
        new ProcessBuilder(
            options.sparkHome.resolve("bin/spark-class").toString(),
            "org.apache.spark.deploy.ExternalShuffleService");
    builder.environment().put("SPARK_SHUFFLE_OPTS", "-Dspark.shuffle.service.port=" + port);
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    sparks =
        builder
            .redirectErrorStream(true)
            .redirectOutput(options.out.resolve("shuffle-service.log").toFile())
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(sparks::destroyForcibly));
    ours = new ServiceDaemon(options.pluginJar, "tcp", List.of());
  }

  /** Executors try Spark's service several times, so it need not listen yet. */
  Map<String, String> settings() {
    Map<String, String> settings = new TreeMap<>(ours.settings());
    settings.put("spark.shuffle.service.enabled", "true");
    settings.put("spark.shuffle.service.port", Integer.toString(port));
    return settings;
  }

  @Override
  public void close() {
    ours.close();
    sparks.destroyForcibly();
  }
}
