package io.rdmashuffle.it.bench;

import io.rdmashuffle.it.jobs.Workloads;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of {@code it/bench}. The script passes locations as system properties. */
@Command(
    name = "it/bench",
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100,
    description = {
      "Compares the plugin with tuned stock Spark. The sides stay alive and take turns, and every"
          + " answer and path is checked. Suites that need RDMA run through it/with-rdma."
          + " Set SPARK_HOME to use another Spark.",
      ""
    })
final class Options {
  /** A shared machine cannot resolve a tenth of anything shorter. */
  private static final double LEAST_SECONDS = 5;

  @Parameters(paramLabel = "SUITE", description = "See below. Default: headline.")
  List<String> suiteNames = new ArrayList<>();

  @Option(
      names = "--only",
      paramLabel = "TEXT",
      split = ",",
      description = "Only rows whose measure contains one of these.")
  List<String> only = new ArrayList<>();

  @Option(
      names = "--pairs",
      paramLabel = "N",
      description = "Timed rounds (5, or fewer in the suites of long jobs).")
  @Nullable Integer pairs;

  @Option(names = "--warm-ups", paramLabel = "N", description = "Untimed rounds before them (1).")
  int warmUps = 1;

  @Option(
      names = "--least",
      paramLabel = "SECONDS",
      description =
          "A round repeats its job on all sides until stock Spark has spent this long, or"
              + " twice as long in a warm-up, and gives the mean (5, less with a smaller --size).")
  @Nullable Double least;

  @Option(names = "--size", paramLabel = "FACTOR", description = "Scales the suites' data (1).")
  double size = 1;

  @Option(names = "--brief", description = "Leave out the floors and stock Spark's defaults.")
  boolean brief;

  @Option(names = "--control", description = "Stock Spark on every side, to see the noise.")
  boolean control;

  @Option(
      names = "--variant",
      paramLabel = "NAME",
      split = ",",
      description = "Instead of suites, run these against the first: ${COMPLETION-CANDIDATES}.")
  List<Variant> variants = new ArrayList<>();

  @Option(
      names = "--workload",
      paramLabel = "SPEC",
      split = ",",
      description =
          "What --variant runs: "
              + Workloads.NAMES
              + ", with"
              + " parameters as in bulk:mib=200:maps=8 or tpch:queries=3+5.")
  List<String> workloads = new ArrayList<>();

  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting for all sides.")
  Map<String, String> conf = new LinkedHashMap<>();

  @Option(
      names = "--java-options",
      paramLabel = "TEXT",
      description = "For the executors' JVMs. {variant} becomes the variant's name.")
  String javaOptions = "";

  @Option(
      names = "--master",
      paramLabel = "URL",
      description = "A real cluster, with room for all variants at once. Default: local-cluster.")
  String master = "";

  @Option(names = "--executors", paramLabel = "N", description = "Of each application (2).")
  int executors = 2;

  @Option(names = "--cores", paramLabel = "N", description = "Of each executor (1).")
  int cores = 1;

  @Option(names = "--memory", paramLabel = "MIB", description = "Heap of each executor (1024).")
  int memoryMib = 1024;

  @Option(
      names = "--plugin-jar",
      paramLabel = "PATH",
      description = "Where every host has the plugin's jar. Default: this checkout's.")
  Path pluginJar = Path.of(System.getProperty("bench.pluginJar", ""));

  @Option(
      names = "--baseline-jar",
      paramLabel = "PATH",
      description = "Another build of the plugin, for the variant baseline.")
  Path baselineJar = Path.of("");

  @Option(
      names = "--comet-jar",
      paramLabel = "PATH",
      description =
          "Comet's jar for the Spark in SPARK_HOME. With comet as the first word, both are fetched.")
  Path cometJar = Path.of("");

  @Option(
      names = "--data",
      paramLabel = "URL",
      description =
          "Where tpch-parquet keeps its tables, for all hosts to read. Default: the cache.")
  String data = Path.of(System.getProperty("bench.cache", ""), "tpch").toUri().toString();

  @Option(names = "--depth", paramLabel = "N", description = "READs in flight in suite read (16).")
  int depth = 16;

  @Option(names = "--timeout", paramLabel = "SECONDS", description = "For any one run (900).")
  int timeoutSeconds = 900;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description =
          "For results.json, chart.svg, chart-plain.svg, which shows no targets, and the"
              + " drivers' logs (it/target/bench).")
  Path out = Path.of(System.getProperty("bench.project", ""), "it/target/bench");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Prints this.")
  boolean help;

  /** Set for the copy of the command that runs in a guest. */
  @Option(names = "--rdma-part", hidden = true)
  boolean rdmaPart;

  final Path project = Path.of(System.getProperty("bench.project", ""));
  final Path sparkHome = Path.of(System.getProperty("bench.sparkHome", ""));
  final Path jobsJar = project.resolve("it/target/jobs.jar");

  CommandLine commandLine() {
    CommandLine line = new CommandLine(this);
    line.registerConverter(Variant.class, name -> named(Variant.values(), "variant", name));
    String suites =
        Arrays.stream(Suite.values())
            .map(
                s ->
                    "  %-13s %-5s %s%%n".formatted(s, s.needsRdma ? "rdma" : "host", s.description))
            .collect(Collectors.joining());
    line.getCommandSpec()
        .usageMessage()
        .footer(
            "%nSuites (rdma, host and all name several):%n" + suites,
            "These stand alone, as the first word:",
            "  adviser       the adviser's estimates beside measurements; it has its own --help",
            "  pyspark       a PySpark aggregation on tcp; it has its own --help",
            "  fetch         the reducer's CPU for each block, without Spark",
            "  pinned-write  writing to a slow disk beside a full pin budget, in a guest's cgroup",
            "  service-scale the host service's memory and speed with 100,000 outputs",
            "  tcp-reads      the tcp transport against bare sendfile, without Spark%n",
            "Exit status: 0 also if a target is missed; 1 if a run failed; 2 for a wrong option.");
    return line;
  }

  /** Throws {@link IllegalArgumentException} before anything has been started. */
  void validate() {
    require(pairs(1) > 0 && warmUps >= 0, "--pairs must be at least 1, and --warm-ups at least 0");
    require(size > 0 && Double.isFinite(size), "--size must be above zero");
    require(leastSeconds() >= 0, "--least must be at least 0");
    require(executors >= 2, "--executors must be at least 2, or no block is remote");
    require(cores > 0 && timeoutSeconds > 0, "--cores and --timeout must be at least 1");
    require(depth > 0 && depth <= 128 && depth % 2 == 0, "--depth must be even, from 2 to 128");
    require(memoryMib >= 512, "--memory must be at least 512");
    require(variants.isEmpty() == workloads.isEmpty(), "--variant and --workload go together");
    require(variants.isEmpty() || suiteNames.isEmpty(), "give either suites or --variant");
    require(variants.isEmpty() || size == 1, "with --workload, give the size there: tiny:size=0.1");
    require(
        !variants.contains(Variant.BASELINE) || Files.isRegularFile(baselineJar),
        "the variant baseline needs --baseline-jar, with the path of a jar");
    require(
        (!suites().contains(Suite.COMET) && variants.stream().noneMatch(Variant::usesComet))
            || Files.isRegularFile(cometJar),
        "Comet needs --comet-jar, with the path of a jar");
    workloads.forEach(Workloads::parse);
    require(
        !comparisons().isEmpty() || !readSizes().isEmpty(),
        "no row of these suites has any of " + only + " in its measure");
  }

  int pairs(int standard) {
    return pairs == null ? standard : pairs;
  }

  double leastSeconds() {
    return least == null ? LEAST_SECONDS * Math.min(1, size) : least;
  }

  Duration timeout() {
    return Duration.ofSeconds(timeoutSeconds);
  }

  List<Suite> suites() {
    List<String> names =
        suiteNames.isEmpty() && variants.isEmpty() ? List.of("headline") : suiteNames;
    return names.stream()
        .flatMap(
            name ->
                switch (name) {
                  case "all" -> Arrays.stream(Suite.values());
                  case "rdma" -> Arrays.stream(Suite.values()).filter(suite -> suite.needsRdma);
                  case "host" -> Arrays.stream(Suite.values()).filter(suite -> !suite.needsRdma);
                  default -> Stream.of(named(Suite.values(), "suite", name));
                })
        // It needs a jar and a Spark of its own, so it runs only when it is named.
        .filter(suite -> suite != Suite.COMET || names.contains(suite.toString()))
        .distinct()
        .sorted()
        .toList();
  }

  /** The rows of suite {@code read}. */
  List<ReadSize> readSizes() {
    return ReadSize.ALL.stream()
        .filter(read -> suites().contains(Suite.READ) && isWanted(read.measure()))
        .toList();
  }

  /** The rows that Spark measures. */
  List<Comparison> comparisons() {
    List<Comparison> all = new ArrayList<>();
    suites().forEach(suite -> all.addAll(suite.comparisons(size)));
    for (String workload : workloads) {
      for (Variant variant :
          variants.size() == 1 ? variants : variants.subList(1, variants.size())) {
        Variant first = variants.get(0);
        List<Trial> others =
            variants.size() == 1
                ? List.of()
                : first.isStock()
                    ? Suite.stockTrials(first, workload)
                    : List.of(Trial.run(first, workload));
        for (Metric metric : List.of(Metric.REDUCE, Metric.JOB)) {
          String measure = workload + " " + metric.label;
          Trial ours = Trial.run(variant, workload);
          all.add(new Comparison(variant.toString(), measure, metric, ours, others, Target.NONE));
        }
      }
    }
    return all.stream()
        .filter(comparison -> isWanted(comparison.measure()))
        .map(comparison -> comparison.withPairs(pairs(comparison.pairs())))
        .map(comparison -> brief ? comparison.brief() : comparison)
        .toList();
  }

  private boolean isWanted(String measure) {
    return only.isEmpty() || only.stream().anyMatch(measure::contains);
  }

  private static <T> T named(T[] choices, String what, String name) {
    return Arrays.stream(choices)
        .filter(choice -> choice.toString().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "no %s '%s'; choose from %s".formatted(what, name, Arrays.toString(choices))));
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
