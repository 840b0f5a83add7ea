package io.rdmashuffle.it.rdma;

import io.rdmashuffle.it.harness.SparkHome;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.operator.PluginJar;
import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Poll;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;

/** Spark's standalone master on this guest, and a worker with one core on each guest. */
final class Standalone implements AutoCloseable {
  private static final String PORT = "7077";
  private static final String WORK = System.getenv("TMPDIR") + "/standalone";

  private final List<String> options;
  private final List<Child> daemons = new ArrayList<>();

  /** The options are for the workers' JVMs. */
  Standalone(String... options) {
    this.options = List.of(options);
    Guest here = Guest.here();
    try {
      start(here, "master.Master", "--host", here.hostName(), "--port", PORT);
      for (Guest guest : List.of(here, Guest.peer())) {
        start(guest, "worker.Worker", "-h", guest.hostName(), "-c", "1", "-d", WORK, url());
      }
      Poll.until("the master listens", () -> !here.run("ss", "-Hltn", "sport = " + PORT).isEmpty());
    } catch (RuntimeException | AssertionError e) {
      close();
      throw e;
    }
  }

  /** What any application needs to find the cluster and the plugin, and no more. */
  static SparkConf application() {
    return new SparkConf(false)
        .setMaster(url())
        .setAppName("standalone")
        .set("spark.ui.enabled", "false")
        .set("spark.executor.extraClassPath", SparkHome.get().extraClassPath())
        .set("spark.shuffle.manager", Executors.RDMA_MANAGER);
  }

  /** What a guest's executors have logged, and any report of a crashed JVM. */
  static String executorLogs(Guest guest) {
    return guest.shell("cat " + WORK + "/app-*/*/std*");
  }

  private static String url() {
    return "spark://" + Guest.here().hostName() + ":" + PORT;
  }

  private void start(Guest guest, String daemon, String... arguments) {
    List<String> command = new ArrayList<>();
    command.addAll(List.of("env", "JAVA_HOME=" + System.getProperty("java.home")));
    command.add(SparkHome.get().path().resolve("bin/java").toString());
    command.addAll(options);
    command.addAll(List.of("-Xmx256m", "org.apache.spark.deploy." + daemon));
    command.addAll(List.of(arguments));
    daemons.add(guest.start(command.toArray(String[]::new)));
  }

  /** Starts the host service on each guest, with its default socket and no setting. */
  void startHostServices() {
    List<Guest> guests = List.of(Guest.here(), Guest.peer());
    String submit = SparkHome.get().path().resolve("bin/spark-submit").toString();
    guests.forEach(
        guest ->
            daemons.add(
                guest.start(
                    submit, "--driver-memory", "512m", PluginJar.path().toString(), "serve")));
    guests.forEach(
        guest ->
            Poll.until(
                "the service listens",
                () -> !guest.shell("ls /run/rdma-shuffle 2>/dev/null || true").isEmpty()));
  }

  /** Kills the daemons and their executors. */
  @Override
  public void close() {
    daemons.forEach(Child::close);
    List.of(Guest.here(), Guest.peer())
        .forEach(guest -> guest.run("rm", "-rf", WORK, "/run/rdma-shuffle"));
  }
}
