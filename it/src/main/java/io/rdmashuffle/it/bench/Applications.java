package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.TpchParquet;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One Spark application for each variant, all alive at once and each running a {@link Driver}. */
final class Applications implements Turns.Sampler, AutoCloseable {
  private static final Duration GLANCE = Duration.ofMillis(200);
  private static final Duration QUIET = GLANCE.dividedBy(4);
  private static final int MAX_GLANCES = 25;

  private final Options options;
  private final Conditions conditions;

  private final Map<Variant, Child> drivers = new EnumMap<>(Variant.class);

  private @Nullable Services services;

  Applications(Options options, Conditions conditions) {
    this.options = options;
    this.conditions = conditions;
  }

  void start(Collection<Variant> variants) throws IOException {
    if (variants.stream().anyMatch(Variant::usesServices)) {
      services = new Services(options);
    }
    for (Variant variant : variants) {
      ProcessBuilder builder = new ProcessBuilder(command(variant));
      if (options.master.isEmpty() && !Machine.hasRdma()) {
        builder.environment().putIfAbsent("SPARK_LOCAL_IP", "127.0.0.1");
      }
      Path log = options.out.resolve(variant + ".log");
      Child driver = new Child(builder, log, options.timeout());
      drivers.put(variant, driver);
      // Local clusters that start within one second would get the same id, and so one directory.
      Bench.progress("starting " + variant + " as " + driver.awaitReply());
    }
    for (Child driver : drivers.values()) {
      driver.awaitReply();
    }
  }

  @Override
  public Sample sample(Trial trial) throws IOException {
    Child driver = drivers.get(trial.variant());
    if (driver == null) {
      throw new IllegalStateException(trial.variant() + " was not started");
    }
    awaitQuiet();
    Sample sample =
        Json.MAPPER.readValue(driver.ask(Json.MAPPER.writeValueAsString(trial)), Sample.class);
    Optional<String> wrongPath = actual(trial.variant()).wrongPath(sample);
    // A free choice of workload and settings may take any path; the row's counters show which.
    if (wrongPath.isPresent()
        && options.variants.isEmpty()
        && conditions.hasRemoteBytes()
        && trial.action() != Trial.Action.FLOOR) {
      throw new IOException(wrongPath.get());
    }
    return sample;
  }

  @Override
  public void close() {
    drivers.values().forEach(Child::endInput);
    drivers.values().forEach(Child::close);
    if (services != null) {
      services.close();
    }
  }

  List<String> command(Variant variant) {
    List<String> command = new ArrayList<>();
    command.add(options.sparkHome.resolve("bin/spark-submit").toString());
    String local =
        "local-cluster[%d,%d,%d]".formatted(options.executors, options.cores, options.memoryMib);
    command.addAll(List.of("--master", options.master.isEmpty() ? local : options.master));
    command.addAll(List.of("--name", "bench-" + variant, "--class", Driver.class.getName()));
    settings(actual(variant), variant.toString())
        .forEach((key, value) -> command.addAll(List.of("--conf", key + "=" + value)));
    command.addAll(List.of(options.jobsJar.toString(), Integer.toString(options.executors)));
    return command;
  }

  /** A JVM goes on compiling for seconds after its turn, which would slow the next side's. */
  private void awaitQuiet() {
    Duration before = cpuTime();
    for (int glance = 0; glance < MAX_GLANCES; glance++) {
      LockSupport.parkNanos(GLANCE.toNanos());
      Duration now = cpuTime();
      if (now.minus(before).compareTo(QUIET) <= 0) {
        return;
      }
      before = now;
    }
  }

  private Duration cpuTime() {
    return ProcessHandle.current()
        .descendants()
        .flatMap(process -> process.info().totalCpuDuration().stream())
        .reduce(Duration.ZERO, Duration::plus);
  }

  private Variant actual(Variant variant) {
    return options.control ? variant.stock() : variant;
  }

  private Map<String, String> settings(Variant variant, String name) {
    Map<String, String> settings = new TreeMap<>();
    settings.put("spark.executor.memory", options.memoryMib + "m");
    settings.put("spark.executor.cores", Integer.toString(options.cores));
    settings.put("spark.executor.instances", Integer.toString(options.executors));
    settings.put("spark.cores.max", Integer.toString(options.executors * options.cores));
    settings.put("spark.dynamicAllocation.enabled", "false");
    settings.put("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.log.level", "WARN");
    settings.put(TpchParquet.DIRECTORY, options.data);
    // A run that needed a retry is not a measurement.
    settings.put("spark.task.maxFailures", "1");
    settings.put("spark.stage.maxConsecutiveAttempts", "1");
    settings.put("spark.network.timeout", "600s");
    settings.put("spark.worker.timeout", "600");
    if (!options.javaOptions.isEmpty()) {
      settings.put(
          "spark.executor.extraJavaOptions", options.javaOptions.replace("{variant}", name));
    }
    List<String> jars = new ArrayList<>();
    if (!variant.isStock()) {
      Path jar = variant == Variant.BASELINE ? options.baselineJar : options.pluginJar;
      jars.add(jar.toAbsolutePath().toString());
    }
    if (variant.usesComet()) {
      jars.add(options.cometJar.toAbsolutePath().toString());
    }
    if (!jars.isEmpty()) {
      settings.put("spark.driver.extraClassPath", String.join(":", jars));
      settings.put("spark.executor.extraClassPath", String.join(":", jars));
    }
    settings.putAll(variant.settings(!options.master.isEmpty() || Machine.hasRdma()));
    if (variant.usesServices() && services != null) {
      settings.putAll(services.settings());
    }
    settings.putAll(conditions.settings);
    settings.putAll(options.conf);
    return settings;
  }
}
