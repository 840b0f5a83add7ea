package io.rdmashuffle.it.bench;

import static io.rdmashuffle.it.bench.Target.atLeast;
import static io.rdmashuffle.it.bench.Target.atMost;

import io.rdmashuffle.it.bench.Trial.Action;
import io.rdmashuffle.it.jobs.Workloads;
import java.util.List;
import java.util.Locale;

/** The table of what is measured, against what, and with which target. */
enum Suite {
  READ(true, "READ throughput at 1 KiB, 64 KiB and 1 MiB, against ib_read_bw"),
  OWNER_CPU(true, "CPU in the owner's JVM for each byte served direct, against Netty's"),
  VERBS_JOB(true, "one small whole job on verbs, on tcp and on stock Spark, all on one machine"),
  HEADLINE(false, "whole jobs of SQL and a sort on tcp, also encrypted and off the heap"),
  COMBINING(false, "whole jobs on tcp that combine by key: reduce, words, group, pagerank"),
  LARGE_VALUES(false, "whole jobs on tcp with values that do not compress: blobs, bulk"),
  NO_LOSS(false, "whole jobs that must not lose: sql5000, zstd, Java's serializer, the fallback"),
  REDUCE_STAGES(false, "reduce stages on tcp: large blocks, and tiny ones from the host's disk"),
  SPILL(false, "time and memory for ten times the rows of jobs that already spill"),
  TCP_STAGED(false, "reduce stages on tcp with every block staged, against direct"),
  SERVICE(
      false, "the reduce stage of sql200 on tcp from ended executors, through the host service"),
  COMET(false, "Comet with the plugin on tcp, against Comet alone, on Spark 4.1");

  private static final int DEFAULT_BYPASS_THRESHOLD = 200;

  /**
   * Leaves room for the JDK's own temporary direct buffers, which are counted with the plugin's.
   */
  static final double SAME = 1.05;

  private static final String MANY_BLOCKS_FOR_A_TASK = "tiny:maps=1000:reducers=200";
  private static final String SMALL_BATCHES = "sql200:rows=1000000";

  /** Each executor's half fits the default pin budget, also in a container. */
  private static final String SERVED = "bulk:mib=64:maps=4:reducers=4";

  final boolean needsRdma;
  final String description;

  Suite(boolean needsRdma, String description) {
    this.needsRdma = needsRdma;
    this.description = description;
  }

  /** The rows that Spark measures. {@code size} is a factor on every workload's data. */
  List<Comparison> comparisons(double size) {
    String sizing = size == 1 ? "" : ":size=" + size;
    Rows rows = new Rows(toString(), sizing);
    WholeJobs jobs = new WholeJobs(toString(), sizing);
    return switch (this) {
      case READ -> List.of();
      case VERBS_JOB -> jobs.besideTcp();
      case HEADLINE -> jobs.headline();
      case COMBINING -> jobs.combining();
      case LARGE_VALUES -> jobs.largeValues();
      case REDUCE_STAGES -> jobs.reduceStages();
      case NO_LOSS -> jobs.noLoss();
      case SPILL -> jobs.spill();
      case OWNER_CPU -> rows.ownerCpu();
      case TCP_STAGED ->
          List.of(rows.stagedAgainstDirect("bulk"), rows.stagedAgainstDirect("sql200"));
      case SERVICE -> rows.fromEndedOwners();
      case COMET ->
          List.of(
              rows.besideComet(Metric.REDUCE, MANY_BLOCKS_FOR_A_TASK, 1.2),
              rows.besideComet(Metric.JOB, MANY_BLOCKS_FOR_A_TASK, 1),
              rows.besideComet(Metric.REDUCE, SMALL_BATCHES, 1),
              rows.besideComet(Metric.JOB, SMALL_BATCHES, 1),
              rows.besideComet(Metric.JOB, "tpch-parquet:queries=3+5+10", 1));
    };
  }

  /**
   * Stock Spark at its defaults and, where that changes the writer, with no bypass. Beside Comet
   * both sides have one writer, and a second trial would warm only one of them.
   */
  static List<Trial> stockTrials(Variant stock, String workload) {
    Trial trial = Trial.run(stock, workload);
    if (stock == Variant.STOCK_DEFAULTS
        || stock.usesComet()
        || Workloads.parse(workload).reducers() > DEFAULT_BYPASS_THRESHOLD) {
      return List.of(trial);
    }
    Variant defaults = stock == Variant.STOCK ? Variant.STOCK_DEFAULTS : stock;
    return List.of(trial.withoutBypass(), Trial.run(defaults, workload));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private record Rows(String suite, String sizing) {

    Comparison stagedAgainstDirect(String workload) {
      Trial staged = Trial.run(Variant.TCP_STAGED, workload + sizing);
      Trial direct = Trial.run(Variant.TCP_DIRECT, staged.workload());
      String measure = workload + " reduce";
      return new Comparison(suite, measure, Metric.REDUCE, staged, List.of(direct), atLeast(0.9));
    }

    List<Comparison> fromEndedOwners() {
      String workload = "sql200" + sizing;
      Trial ended = Trial.run(Variant.TCP_SERVICE, workload).with(Action.READ_ENDED);
      Trial live = Trial.run(Variant.TCP_SERVICE_LIVE, workload).with(Action.READ_LIVE);
      Trial stock =
          Trial.run(Variant.STOCK_SERVICE, workload).with(Action.READ_ENDED).withoutBypass();
      return List.of(
          new Comparison(
              suite, "against live owners", Metric.REDUCE, ended, List.of(live), atLeast(0.9)),
          new Comparison(
              suite,
              "against Spark's service",
              Metric.REDUCE,
              ended,
              List.of(stock),
              atLeast(1.5)));
    }

    Comparison besideComet(Metric metric, String workload, double target) {
      Trial ours = Trial.run(Variant.COMET_TCP, workload + sizing);
      List<Trial> alone = List.of(Trial.run(Variant.COMET, ours.workload()));
      return new Comparison(
          suite, ours.family() + " " + metric.label, metric, ours, alone, atLeast(target));
    }

    List<Comparison> ownerCpu() {
      Trial ours = Trial.run(Variant.VERBS, SERVED + sizing).with(Action.SERVE);
      Trial stock = Trial.run(Variant.STOCK, SERVED + sizing).with(Action.SERVE);
      return List.of(
          new Comparison(
              suite, "serving, whole JVM", Metric.OWNER_CPU, ours, List.of(stock), atMost(0.05)),
          new Comparison(
              suite,
              "serving, plugin threads",
              Metric.OWNER_PLUGIN_CPU,
              ours,
              List.of(),
              Target.NONE),
          new Comparison(
              suite, "no readers, whole JVM", Metric.OWNER_QUIET_CPU, ours, List.of(), Target.NONE),
          new Comparison(
              suite, "reading large blocks", Metric.THROUGHPUT, ours, List.of(stock), Target.NONE));
    }
  }
}
