package io.rdmashuffle.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.package$;
import picocli.CommandLine;

/** The program behind {@code it/bench}: decides what runs where, and reports. */
public final class Bench {
  private static final long START_NANOS = System.nanoTime();
  private static final String GUEST_DIRECTORY = "guest";

  private final Options options;
  private final List<String> arguments;
  private final List<Results.Section> sections = new ArrayList<>();

  private Bench(Options options, List<String> arguments) {
    this.options = options;
    this.arguments = arguments;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    Options options = new Options();
    try {
      CommandLine line = options.commandLine();
      line.parseArgs(args);
      if (options.help) {
        line.usage(System.out);
        return;
      }
      options.validate();
    } catch (CommandLine.ParameterException | IllegalArgumentException e) {
      System.err.println("bench: " + e.getMessage() + "; see --help");
      System.exit(2);
    }
    options.out = options.out.toAbsolutePath().resolve(options.rdmaPart ? GUEST_DIRECTORY : "");
    Files.createDirectories(options.out);
    Results results = new Bench(options, List.of(args)).run();
    if (!options.rdmaPart) {
      System.out.print(Table.of(results));
      System.out.println("Results, chart and logs: " + options.out);
    }
    System.exit(results.anyFailed() ? 1 : 0);
  }

  static void progress(String message) {
    System.err.printf("[%4.0f s] %s%n", (System.nanoTime() - START_NANOS) / 1e9, message);
  }

  private Results run() throws IOException, InterruptedException {
    save(); // An earlier run's results must not pass for this one's.
    Map<Boolean, List<Comparison>> byNeed =
        options.comparisons().stream().collect(Collectors.partitioningBy(this::needsLocalDevice));
    List<Comparison> onDevice = byNeed.getOrDefault(true, List.of());
    if (!options.rdmaPart) {
      measure(byNeed.getOrDefault(false, List.of()));
    }
    if (options.rdmaPart || Machine.hasRdma()) {
      measureReads();
      measure(onDevice);
    } else if (!onDevice.isEmpty() || !options.readSizes().isEmpty()) {
      runInGuest();
    }
    return save();
  }

  private boolean needsLocalDevice(Comparison comparison) {
    return options.master.isEmpty()
        && (options.suites().stream()
                .anyMatch(suite -> suite.needsRdma && suite.toString().equals(comparison.suite()))
            || options.variants.stream().anyMatch(Variant::needsRdma));
  }

  private void measureReads() throws IOException {
    if (!options.readSizes().isEmpty()) {
      String setUp = "two processes, %d READs in flight".formatted(options.depth);
      sections.add(
          new Results.Section(Machine.describe(), setUp, new ReadSuite(options).measure()));
      save();
    }
  }

  private void measure(List<Comparison> comparisons) throws IOException {
    int section = sections.size();
    List<Row> rows = new ArrayList<>();
    for (List<Comparison> group : Lineups.of(comparisons)) {
      rows.addAll(measureTogether(group));
      sections.subList(section, sections.size()).clear();
      sections.add(new Results.Section(Machine.describe(), setUp(), List.copyOf(rows)));
      save();
    }
  }

  private List<Row> measureTogether(List<Comparison> group) {
    try (Applications applications = new Applications(options, group.get(0).conditions())) {
      applications.start(Lineups.variants(group));
      return new Turns(applications, options.warmUps, options.leastSeconds(), Bench::progress)
          .measure(group);
    } catch (IOException e) {
      String reason = "Spark did not start: " + e.getMessage();
      return group.stream()
          .map(c -> Row.failed(c.suite(), c.measure(), c.target(), reason))
          .toList();
    }
  }

  private String setUp() {
    return "Spark %s on %s, %d executors of %d core(s) and %d MiB%s"
        .formatted(
            package$.MODULE$.SPARK_VERSION(),
            options.master.isEmpty() ? "local-cluster" : options.master,
            options.executors,
            options.cores,
            options.memoryMib,
            options.control ? "; CONTROL: stock Spark on every side" : "");
  }

  private void runInGuest() throws IOException, InterruptedException {
    Path guestOut = options.out.resolve(GUEST_DIRECTORY);
    Files.deleteIfExists(guestOut.resolve(Results.FILE));
    List<String> command = new ArrayList<>();
    command.add(options.project.resolve("it/with-rdma").toString());
    command.addAll(List.of("--share", options.out.toString()));
    if (options.readSizes().stream().anyMatch(ReadSize::paged)) {
      command.add("--paging");
    }
    command.addAll(List.of(options.project.resolve("it/bench").toString(), "--rdma-part"));
    command.addAll(arguments);
    ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
    builder.environment().put("SPARK_HOME", options.sparkHome.toString());
    Process guest = builder.start();
    Runtime.getRuntime().addShutdownHook(new Thread(guest::destroy));
    // The boot, and every run in the guest, have deadlines of their own.
    int status = guest.waitFor();
    boolean explained = false;
    if (Files.exists(guestOut.resolve(Results.FILE))) {
      Results results = Results.read(guestOut);
      sections.addAll(results.sections());
      explained = results.anyFailed();
    }
    if (status != 0 && !explained) {
      Row row =
          Row.failed("rdma", "guest", Target.NONE, "it/with-rdma ended with status " + status);
      sections.add(new Results.Section(Machine.describe(), "Soft-RoCE guest", List.of(row)));
    }
  }

  private Results save() throws IOException {
    Results results = new Results("it/bench " + String.join(" ", arguments), sections);
    results.write(options.out);
    return results;
  }
}
