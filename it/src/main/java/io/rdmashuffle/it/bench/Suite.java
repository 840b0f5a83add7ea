package io.rdmashuffle.it.bench;

import static io.rdmashuffle.it.bench.Target.atLeast;
import static io.rdmashuffle.it.bench.Target.atMost;

import io.rdmashuffle.it.bench.Trial.Action;
import io.rdmashuffle.it.jobs.Workloads;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The table of what is measured, against what, and with which target. */
enum Suite {
  READ(true, "READ throughput at 1 KiB, 64 KiB and 1 MiB, against ib_read_bw"),
  VERBS(true, "reduce stage of tiny150 on verbs, against Netty"),
  VERBS_STAGED(true, "the same with every block staged, from a warm and a cold page cache"),
  OWNER_CPU(true, "CPU in the owner's JVM for each byte served direct, against Netty's"),
  VERBS_IDLE(true, "CPU of an idle executor that is connected by verbs"),
  VERBS_JOB(true, "one small whole job on verbs, on tcp and on stock Spark, all on one machine"),
  HEADLINE(false, "whole jobs on tcp: sql200, terasort, join, wide, tpch-parquet, bulk"),
  NO_LOSS(false, "whole jobs that must not lose: pagerank, sql5000, zstd, the fallback"),
  SPILL(false, "time and memory for ten times the rows of jobs that already spill"),
  TCP(false, "reduce stages of tiny, sql200 and bulk on tcp, against Netty"),
  HOST_LOCAL(false, "the same three with host-local reads on both sides"),
  TCP_STAGED(false, "reduce stages on tcp with every block staged, against Netty and direct"),
  CHECKSUMS(false, "reduce stages of sql200 and bulk on tcp, with checksums against without"),
  JOB(false, "whole jobs on tcp: tiny, sql200, bulk, sort, pagerank, tpch"),
  FALLBACK(false, "the same jobs when every block falls back"),
  COMET(false, "Comet with the plugin on tcp, against Comet alone; see --comet-jar"),
  SCALE(false, "time and buffer memory for ten times the blocks, and the bytes"),
  IDLE(false, "CPU of an idle executor that is connected by tcp");

  private static final int DEFAULT_BYPASS_THRESHOLD = 200;
  private static final double DRAW = 0.97;

  /**
   * Leaves room for the JDK's own temporary direct buffers, which are counted with the plugin's.
   */
  static final double SAME = 1.05;

  private static final List<String> EVERY_WORKLOAD =
      List.of("tiny", "sql200", "bulk", "sort", "pagerank", "tpch:scale=0.05:queries=3+5+18");
  private static final String FEW_BLOCKS = "tiny:rows=160000:maps=40";
  private static final String MANY_BLOCKS_FOR_A_TASK = "tiny:maps=1000:reducers=200";
  private static final String SMALL_BATCHES = "sql200:rows=1000000";
  private static final String FEW_BYTES = "bulk:mib=100";
  private static final String BEFORE_IDLING = "sort:records=1000:maps=4:reducers=4";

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
      case VERBS -> List.of(rows.reduceOnly(Variant.VERBS, Action.RUN, "tiny150", 1.5));
      case VERBS_STAGED ->
          List.of(
              rows.reduceOnly(Variant.VERBS_STAGED, Action.RUN, "tiny150", 1.5),
              rows.reduceOnly(Variant.VERBS_STAGED, Action.RUN_COLD, "tiny150", 1.5));
      case VERBS_JOB -> jobs.besideTcp();
      case HEADLINE -> jobs.headline();
      case NO_LOSS -> jobs.noLoss();
      case SPILL -> jobs.spill();
      case OWNER_CPU -> rows.ownerCpu();
      // Under emulation an idle executor of stock Spark is already above the bound.
      case VERBS_IDLE -> rows.idle(Variant.VERBS, Target.NONE);
      case TCP ->
          List.of(
              rows.againstTuned(Metric.REDUCE, Variant.TCP, "tiny", 2.0),
              rows.againstTuned(Metric.REDUCE, Variant.TCP, "sql200", 1.3),
              rows.againstTuned(Metric.REDUCE, Variant.TCP, "bulk", 1.2));
      case HOST_LOCAL ->
          List.of(
              rows.reduceOnly(Variant.TCP_LOCAL, Action.RUN, "tiny", 2.5),
              rows.reduceOnly(Variant.TCP_LOCAL, Action.RUN, "sql200", 1.3),
              rows.reduceOnly(Variant.TCP_LOCAL, Action.RUN, "bulk", 1.1));
      case TCP_STAGED ->
          List.of(
              rows.againstTuned(Metric.REDUCE, Variant.TCP_STAGED, "bulk", 1.0),
              rows.stagedAgainstDirect("bulk"),
              rows.stagedAgainstDirect("sql200"));
      case CHECKSUMS -> List.of(rows.checked("sql200"), rows.checked("bulk"));
      case JOB ->
          EVERY_WORKLOAD.stream()
              .map(
                  w -> rows.againstTuned(Metric.JOB, Variant.TCP, w, w.equals("tiny") ? 1.3 : DRAW))
              .toList();
      case FALLBACK ->
          EVERY_WORKLOAD.stream()
              .map(w -> rows.againstTuned(Metric.JOB, Variant.FALLBACK, w, DRAW))
              .toList();
      case COMET ->
          List.of(
              rows.besideComet(Metric.REDUCE, MANY_BLOCKS_FOR_A_TASK, 1.2),
              rows.besideComet(Metric.JOB, MANY_BLOCKS_FOR_A_TASK, 1),
              rows.besideComet(Metric.REDUCE, SMALL_BATCHES, 1),
              rows.besideComet(Metric.JOB, SMALL_BATCHES, 1),
              rows.besideComet(Metric.JOB, "tpch-parquet:queries=3+5+10", 1));
      case SCALE ->
          Stream.concat(
                  rows.tenTimes("blocks", "tiny", FEW_BLOCKS),
                  rows.tenTimes("bytes", "bulk", FEW_BYTES))
              .toList();
      case IDLE -> rows.idle(Variant.TCP, atMost(1));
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
    Comparison againstTuned(Metric metric, Variant variant, String workload, double target) {
      Trial ours = Trial.run(variant, workload + sizing);
      List<Trial> stock = stockTrials(variant.stock(), ours.workload());
      return new Comparison(
          suite, ours.family() + " " + metric.label, metric, ours, stock, atLeast(target));
    }

    /**
     * Both writers leave the same files, so where only reading is timed both sides take the quicker
     * one. Stock Spark always reads from a warm cache, which can only favour it.
     */
    Comparison reduceOnly(Variant variant, Action action, String workload, double target) {
      Trial ours = Trial.run(variant, workload + sizing).withoutBypass().with(action);
      Trial stock = Trial.run(variant.stock(), ours.workload()).withoutBypass();
      String measure = workload + " reduce" + (action == Action.RUN_COLD ? ", cold" : "");
      return new Comparison(suite, measure, Metric.REDUCE, ours, List.of(stock), atLeast(target));
    }

    Comparison stagedAgainstDirect(String workload) {
      Trial staged = Trial.run(Variant.TCP_STAGED, workload + sizing);
      Trial direct = Trial.run(Variant.TCP_DIRECT, staged.workload());
      String measure = workload + " reduce, against direct";
      return new Comparison(suite, measure, Metric.REDUCE, staged, List.of(direct), atLeast(0.9));
    }

    Comparison besideComet(Metric metric, String workload, double target) {
      Trial ours = Trial.run(Variant.COMET_TCP, workload + sizing);
      List<Trial> alone = List.of(Trial.run(Variant.COMET, ours.workload()));
      return new Comparison(
          suite, ours.family() + " " + metric.label, metric, ours, alone, atLeast(target));
    }

    Comparison checked(String workload) {
      Trial with = Trial.run(Variant.TCP_CHECKED, workload + sizing);
      Trial without = Trial.run(Variant.TCP, with.workload());
      return new Comparison(
          suite, workload + " reduce", Metric.REDUCE, with, List.of(without), Target.NONE);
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

    List<Comparison> idle(Variant variant, Target wholeJvm) {
      Trial ours = Trial.run(variant, BEFORE_IDLING).with(Action.IDLE);
      return List.of(
          new Comparison(suite, "idle, whole JVM", Metric.IDLE_CPU, ours, List.of(), wholeJvm),
          new Comparison(
              suite, "idle, plugin threads", Metric.IDLE_PLUGIN_CPU, ours, List.of(), atMost(1)));
    }

    Stream<Comparison> tenTimes(String what, String large, String small) {
      Trial ours = Trial.run(Variant.TCP, large + sizing);
      Trial tenth = Trial.run(Variant.TCP, small + sizing);
      // A pool keeps what it has grown to, so the small reading needs an application of its own.
      Trial apart = Trial.run(Variant.TCP_SMALL, small + sizing).with(Action.RUN_ONCE);
      String measure = "10x " + what;
      return Stream.of(
          new Comparison(suite, measure + ", job", Metric.JOB, ours, List.of(tenth), atMost(11))
              .withCpuTarget(atMost(11)),
          new Comparison(
              suite, measure + ", buffers", Metric.BUFFERS, ours, List.of(apart), atMost(SAME)));
    }
  }
}
