package org.apache.spark.shuffle.rdma.runtime;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.apache.spark.shuffle.rdma.settings.UnknownKeys;

/** The command line of the host service. */
public final class ServeCommand {
  private static final String HELP =
"""
Usage: spark-submit [--conf KEY=VALUE]... rdma-shuffle-VERSION.jar serve

Serves the map outputs of this host's executors: those of executors that have ended, and those
that an executor has no room to pin. Run one on each host, as the user of Spark's shuffle
service. It runs until it is signalled, and no job fails when it stops.

It takes the plugin's usual settings. Executors find it by spark.shuffle.rdma.service.socket,
and spark.shuffle.rdma.service.metricsPort has it answer Prometheus.

Exit status: 1 if it cannot start or a device fails; 2 for wrong usage or a wrong setting.
""";

  private ServeCommand() {}

  /** Takes the words after {@code serve}, and returns the exit status. */
  public static int run(List<String> words, PrintStream out, PrintStream errors) {
    if (words.contains("--help") || words.contains("-h")) {
      out.print(HELP);
      return 0;
    }
    if (!words.isEmpty()) {
      errors.println(
          "serve takes no arguments. Give its settings to spark-submit, with --conf in front of the jar.");
      return 2;
    }
    try {
      return WithSpark.run(errors);
    } catch (NoClassDefFoundError noSpark) {
      errors.println(
          "serve needs Spark's libraries. Start it with spark-submit, not with java. ("
              + noSpark
              + ")");
      return 2;
    }
  }

  /** Apart, so that the help needs no Spark. */
  private static final class WithSpark {
    static int run(PrintStream errors) {
      SparkConf conf = new SparkConf();
      try {
        Settings.validate(conf);
      } catch (IllegalArgumentException e) {
        errors.println(e.getMessage());
        return 2;
      }
      String socket = Settings.SERVICE_SOCKET.in(conf);
      if (socket.isEmpty()) {
        errors.println(
            "%s is empty, so no executor could find the service. Give it a path, or unset it."
                .formatted(Settings.SERVICE_SOCKET.key()));
        return 2;
      }
      if (conf.get("spark.submit.deployMode", "").equals("cluster")) {
        errors.println(
            "The service belongs on the host where it is started. Add --deploy-mode client.");
        return 2;
      }
      UnknownKeys.warn(conf);
      try {
        ServiceProcess.run(conf, Path.of(socket));
        return 0;
      } catch (IOException e) {
        errors.println("The host service cannot run. " + e.getMessage());
        return 1;
      }
    }
  }
}
