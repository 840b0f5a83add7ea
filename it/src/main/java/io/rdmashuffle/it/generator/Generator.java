package io.rdmashuffle.it.generator;

import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command behind {@code it/generate}. */
@Command(
    name = "it/generate [--spark VERSION]",
    description = {
      "Each seed draws a job, and runs it on stock Spark and with the plugin on tcp. It compares"
          + " their answers, their success and their costs. VERSION is as it/spark-home takes it."
    },
    footer = "%nExit status: 0 if the plugin did no worse; 1 if it did; 2 for a wrong option.")
final class Generator implements Callable<Integer> {
  /** Beyond this share of failures on stock Spark, the machine is at fault and not the draws. */
  private static final double MOST_FAILING_ON_STOCK = 0.25;

  @Parameters(arity = "1..*", paramLabel = "SEED[-SEED]", description = "Seeds, or ranges of them.")
  private List<String> ranges = new ArrayList<>();

  @Option(names = "--jar", paramLabel = "PATH", description = "Another build of the plugin.")
  private Path jar = Path.of(System.getProperty("generator.pluginJar"));

  @Option(names = "--list", description = "Prints what the seeds draw, and runs nothing.")
  private boolean list;

  @Option(names = "--timeout", paramLabel = "SECONDS", description = "For one job (180).")
  private int timeout = 180;

  @Option(names = "--logs", paramLabel = "DIR", description = "Default: it/target/generator.")
  private Path logs = Path.of(System.getProperty("generator.logs"));

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Prints this.")
  boolean help;

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Generator()).execute(arguments));
  }

  @Override
  public Integer call() {
    List<Long> seeds = ranges.stream().flatMapToLong(this::seedsIn).boxed().toList();
    if (list) {
      seeds.forEach(
          seed -> System.out.println(Job.of(seed) + ", services " + Job.of(seed).services()));
      return 0;
    }
    if (!jar.toFile().isFile()) {
      throw wrongOption("There is no jar at " + jar + ". Name the plugin's jar.");
    }
    String jobs = System.getProperty("generator.jobsJar");
    Duration deadline = Duration.ofSeconds(timeout);
    try (Side stock = new Side(false, jobs, logs, deadline);
        Side plugin =
            new Side(true, jobs + File.pathSeparator + jar.toAbsolutePath(), logs, deadline)) {
      return runAll(seeds, stock, plugin);
    }
  }

  private int runAll(List<Long> seeds, Side stock, Side plugin) {
    int worse = 0;
    int failedOnStock = 0;
    for (long seed : seeds) {
      long start = System.nanoTime();
      Job job = Job.of(seed);
      Runnable restart = () -> List.of(stock, plugin).forEach(Side::close);
      Trial.Verdict verdict = Trial.of(job, stock::run, plugin::run, restart);
      String word = verdict.stockFailed() ? "fails on stock Spark" : "passed";
      System.out.printf(
          "seed %d, %.1f s, %s: %s%n",
          seed,
          (System.nanoTime() - start) / 1e9,
          verdict.findings().isEmpty() ? word : "FAILED",
          verdict.findings().isEmpty() ? verdict.summary() : String.join("; ", verdict.findings()));
      failedOnStock += verdict.stockFailed() ? 1 : 0;
      if (!verdict.findings().isEmpty()) {
        worse++;
        // Memory that stays resident would count against the next jobs too.
        restart.run();
        System.out.printf(
            "  %s, services %s%n  Replay it with: %s%n", job, job.services(), commandFor(seed));
      }
    }
    System.out.printf(
        "%d jobs passed, %d failed, and %d fail on stock Spark too. The logs are in %s.%n",
        seeds.size() - worse - failedOnStock, worse, failedOnStock, logs);
    return worse > 0 || failedOnStock > seeds.size() * MOST_FAILING_ON_STOCK ? 1 : 0;
  }

  private String commandFor(long seed) {
    boolean ownJar = jar.toString().equals(System.getProperty("generator.pluginJar"));
    String otherJar = ownJar ? "" : " --jar '" + jar.toString().replace("'", "'\\''") + "'";
    return "it/generate --spark %s%s %d"
        .formatted(System.getProperty("generator.spark"), otherJar, seed);
  }

  private LongStream seedsIn(String range) {
    String[] ends = range.split("-", -1);
    if (!range.matches("\\d{1,9}(-\\d{1,9})?")
        || Long.parseLong(ends[0]) > Long.parseLong(ends[ends.length - 1])) {
      throw wrongOption("Give a seed such as 7, or a range such as 0-99, and not '" + range + "'.");
    }
    return LongStream.rangeClosed(Long.parseLong(ends[0]), Long.parseLong(ends[ends.length - 1]));
  }

  private CommandLine.ParameterException wrongOption(String message) {
    return new CommandLine.ParameterException(new CommandLine(new Generator()), message);
  }
}
