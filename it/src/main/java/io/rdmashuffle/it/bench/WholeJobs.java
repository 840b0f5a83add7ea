package io.rdmashuffle.it.bench;

import static io.rdmashuffle.it.bench.Target.atLeast;
import static io.rdmashuffle.it.bench.Target.atMost;

import java.util.List;
import java.util.stream.Stream;

/**
 * The rows of the suites that judge long, whole jobs. Stock Spark has only its quicker setting, no
 * bypass, which saves a third of the time. The plugin has its defaults.
 *
 * @param sizing what {@code --size} adds to each workload
 */
record WholeJobs(String suite, String sizing) {
  /** Even, so that each side goes first equally often. */
  private static final int PAIRS = 4;

  private static final int PAIRS_OF_LONGEST = 3;

  /** Small enough for three applications under emulation. */
  private static final String EMULATED = "sql200:rows=500000:maps=32:reducers=100";

  List<Comparison> headline() {
    return List.of(
        job("sql200", Variant.TCP, "sql200", 2.0, 1.5),
        job("terasort", Variant.TCP, "terasort", 2.0, 1.8),
        job("join", Variant.TCP, "join", 1.35, 1.25),
        job("wide", Variant.TCP, "wide", 1.25, 1.15),
        job("tpch", Variant.TCP, "tpch-parquet", 1.4, 1.25).withPairs(PAIRS_OF_LONGEST),
        job("bulk", Variant.TCP, "bulk:mib=2000", 1.1, 1.0));
  }

  List<Comparison> noLoss() {
    return List.of(
        job("pagerank", Variant.TCP, "pagerank:pages=300000", 1, 1),
        job("sql5000", Variant.TCP, "sql5000", 1, 1),
        job("wide with zstd", Variant.TCP_ZSTD, "wide", 1, 1),
        job("sql200 on the fallback", Variant.FALLBACK, "sql200", 1, 1),
        job("terasort on the fallback", Variant.FALLBACK, "terasort", 1, 1));
  }

  /** The first spills in the writer and the second in the sort, at both sizes. */
  List<Comparison> spill() {
    return Stream.concat(
            tenTimes("sql200:maps=2:reducers=400:rows=", 5_000_000),
            tenTimes("terasort:maps=4:reducers=4:records=", 1_200_000))
        .toList();
  }

  /** Tells what RDMA gives from what the plugin's writer and reader give. */
  List<Comparison> besideTcp() {
    Trial verbs = Trial.run(Variant.VERBS, EMULATED + sizing);
    Trial tcp = Trial.run(Variant.TCP, verbs.workload());
    Trial stock = Trial.run(Variant.STOCK, verbs.workload()).withoutBypass();
    return Stream.of(
            compare("verbs against stock", verbs, stock, Target.NONE),
            compare("tcp against stock", tcp, stock, Target.NONE),
            compare("verbs against tcp", verbs, tcp, Target.NONE))
        .map(comparison -> comparison.withPairs(PAIRS_OF_LONGEST))
        .toList();
  }

  private Comparison job(
      String measure, Variant variant, String workload, double cpu, double wall) {
    Trial ours = Trial.run(variant, workload + sizing);
    Trial stock = Trial.run(variant.stock(), ours.workload()).withoutBypass();
    return compare(measure, ours, stock, atLeast(wall)).withCpuTarget(atLeast(cpu));
  }

  private Stream<Comparison> tenTimes(String upToCount, long count) {
    Trial large = Trial.run(Variant.TCP_TIGHT, upToCount + 10 * count + sizing);
    Trial small = Trial.run(Variant.TCP_TIGHT, upToCount + count + sizing);
    // A pool keeps what it has grown to, so the small reading needs an application of its own.
    Trial apart = Trial.run(Variant.TCP_TIGHT_SMALL, small.workload()).with(Trial.Action.RUN_ONCE);
    String measure = "10x " + large.family();
    return Stream.of(
            compare(measure + ", job", large, small, atMost(11)).withCpuTarget(atMost(11)),
            new Comparison(
                suite,
                measure + ", memory",
                Metric.MEMORY,
                large,
                List.of(apart),
                atMost(Suite.SAME)))
        .map(comparison -> comparison.withPairs(PAIRS_OF_LONGEST));
  }

  private Comparison compare(String measure, Trial ours, Trial other, Target target) {
    return new Comparison(suite, measure, Metric.JOB, ours, List.of(other), target)
        .withPairs(PAIRS);
  }
}
