package io.rdmashuffle.it.bench;

import static io.rdmashuffle.it.bench.Target.atLeast;
import static io.rdmashuffle.it.bench.Target.atMost;

import java.util.List;
import java.util.stream.Stream;

/**
 * The rows of the suites that judge long, whole jobs. The plugin has its defaults.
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
        job("sql200", "sql200", 2.0, 1.5),
        job("terasort", "terasort", 2.0, 1.8),
        job("join", "join", 1.35, 1.25),
        job("wide", "wide", 1.5, 1.15),
        job("big-maps", "big-maps", 1.7, 1),
        job("tpch", "tpch-parquet", 1.4, 1.25).withPairs(PAIRS_OF_LONGEST),
        job("wide, encrypted", "wide", 1.3, 1).under(Conditions.ENCRYPTED),
        job("big-maps, off the heap", "big-maps", 1.5, 1).under(Conditions.OFF_HEAP));
  }

  List<Comparison> combining() {
    return List.of(
        job("reduce", "reduce", 2.5, 1),
        job("words", "words", 2.2, 1),
        job("group", "group", 1.4, 1),
        job("pagerank", "pagerank:pages=300000", 1.3, 1));
  }

  List<Comparison> largeValues() {
    Trial bulk = Trial.run(Variant.TCP, "bulk" + sizing);
    return List.of(
        job("blobs", "blobs", 1.3, 1),
        job("bulk, no bypass", bulk.withoutBypass(), 1.3, 1),
        job("bulk", bulk, 1, 1));
  }

  List<Comparison> noLoss() {
    return List.of(
        job("sql5000", "sql5000", 1, 1),
        job("wide with zstd", "wide", 1, 1).under(Conditions.ZSTD),
        job("sort, Java serializer", "sort", 1, 1).under(Conditions.JAVA_SERIALIZER),
        job("pagerank, Java serializer", "pagerank:pages=100000", 1, 1)
            .under(Conditions.JAVA_SERIALIZER),
        job("sql200 on the fallback", Trial.run(Variant.FALLBACK, "sql200" + sizing), 1, 1),
        job("terasort on the fallback", Trial.run(Variant.FALLBACK, "terasort" + sizing), 1, 1));
  }

  List<Comparison> reduceStages() {
    return List.of(reduceStage("bulk", 1.2), reduceStage("tiny", 2.5).under(Conditions.HOST_LOCAL));
  }

  /** They spill in the writer, in the sort and in the combiner, at both sizes. */
  List<Comparison> spill() {
    return Stream.of(
            tenTimes("sql200:maps=2:reducers=400:rows=", 5_000_000),
            tenTimes("terasort:maps=4:reducers=4:records=", 1_200_000),
            tenTimes("reduce:maps=2:reducers=2:pairs=", 4_000_000))
        .flatMap(rows -> rows)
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

  private Comparison job(String measure, String workload, double cpu, double wall) {
    return job(measure, Trial.run(Variant.TCP, workload + sizing), cpu, wall);
  }

  private Comparison job(String measure, Trial ours, double cpu, double wall) {
    List<Trial> stock = Suite.stockTrials(Variant.STOCK, ours.workload());
    return new Comparison(suite, measure, Metric.JOB, ours, stock, atLeast(wall))
        .withCpuTarget(atLeast(cpu))
        .withFloor()
        .withPairs(PAIRS);
  }

  private Comparison reduceStage(String workload, double target) {
    Trial ours = Trial.run(Variant.TCP, workload + sizing);
    List<Trial> stock = Suite.stockTrials(Variant.STOCK, ours.workload());
    return new Comparison(suite, workload + " reduce", Metric.REDUCE, ours, stock, atLeast(target))
        .brief();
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
