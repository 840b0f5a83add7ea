package io.rdmashuffle.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Bulk;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.LongRows;
import io.rdmashuffle.it.jobs.StageTotals;
import io.rdmashuffle.it.jobs.Workload;
import io.rdmashuffle.it.jobs.Workloads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.ToDoubleFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * The Spark application of one variant. It replies with its id, again when its executors are up,
 * and then with a {@link Sample} for each {@link Trial} on its input.
 */
public final class Driver {
  /** The properties by which an event log tells the runs' jobs apart. Runs count from 1. */
  static final String WORKLOAD = "bench.workload";

  static final String RUN = "bench.run";

  private static final String BYPASS = "spark.shuffle.sort.bypassMergeThreshold";

  private static final double MIB = 1 << 20;

  private final SparkSession spark;
  private final JavaSparkContext context;
  private final StageTotals totals;
  private final String configuredBypass;
  private final OwnerCpu ownerCpu = new OwnerCpu();
  private final Map<String, Workload> prepared = new HashMap<>();

  private final Map<String, Integer> runs = new HashMap<>();
  private final Map<String, JavaRDD<Long>> written = new HashMap<>();
  private Map<String, Long> counters = Map.of();

  Driver(SparkSession spark) {
    this.spark = spark;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    totals = StageTotals.attachTo(spark.sparkContext());
    configuredBypass = context.getConf().get(BYPASS, "");
  }

  /** The argument is the number of executors to wait for. */
  public static void main(String[] args) throws IOException, TimeoutException {
    SparkSession spark = SparkSession.builder().getOrCreate();
    try {
      Driver driver = new Driver(spark);
      Child.reply(spark.sparkContext().applicationId() + " on Spark " + spark.version());
      Executors.await(driver.context, Integer.parseInt(args[0]));
      Child.reply("ready");
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        Sample sample = driver.sample(Json.MAPPER.readValue(line, Trial.class));
        Child.reply(Json.MAPPER.writeValueAsString(sample));
      }
    } finally {
      spark.stop();
    }
  }

  Sample sample(Trial trial) throws TimeoutException {
    chooseWriter(trial.noBypass());
    Workload workload = prepared.computeIfAbsent(trial.workload(), this::prepare);
    boolean onlyReads =
        trial.action() == Trial.Action.READ_LIVE || trial.action() == Trial.Action.READ_ENDED;
    JavaRDD<Long> kept =
        onlyReads
            ? written.computeIfAbsent(trial.workload(), unused -> write((LongRows) workload, trial))
            : null;
    int shuffleIdBefore = spark.sparkContext().newShuffleId();
    Map<Metric, Double> figures = new EnumMap<>(Metric.class);
    long cpuBefore = Executors.cpuNanos(context);
    totals.take();
    context.setLocalProperty(WORKLOAD, trial.workload());
    context.setLocalProperty(RUN, runs.merge(trial.workload(), 1, Integer::sum).toString());

    long start = System.nanoTime();
    Bulk.Shuffle served =
        trial.action() == Trial.Action.SERVE ? ((Bulk) workload).write(spark) : null;
    Answer answer = new Answer(0, 0);
    if (trial.action() == Trial.Action.FLOOR) {
      workload.runFloor(spark);
    } else if (served != null) {
      answer = served.readEverywhere();
    } else {
      answer = kept != null ? LongRows.read(kept) : workload.run(spark);
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    context.setLocalProperty(WORKLOAD, null);

    StageTotals.Reading reading = totals.take();
    if (served != null) {
      figures.putAll(ownerCpu.measure(context, totals, served, answer));
    } else {
      figures.put(Metric.JOB, seconds);
      figures.put(Metric.CPU, (Executors.cpuNanos(context) - cpuBefore) / 1e9);
      figures.put(Metric.REDUCE, reading.reduceMillis() / 1e3);
      figures.put(Metric.TASK_CPU, reading.taskCpuNanos() / 1e9);
    }
    Collection<ExecutorState> states = Executors.onEach(context, ExecutorState::local).values();
    double bufferBytes = greatest(states, ExecutorState::bufferBytes);
    figures.put(Metric.BUFFERS, bufferBytes / MIB);
    figures.put(Metric.MEMORY, (bufferBytes + reading.peakTaskBytes()) / MIB);
    Map<String, Long> now = Executors.sum(states.stream().map(ExecutorState::counters).toList());
    Map<String, Long> growth = Executors.growth(counters, now);
    growth.put(Sample.REMOTE_BYTES, reading.remoteBytes());
    growth.put(Sample.SPILLED_BYTES, reading.spilledBytes());
    counters = now;
    removeShufflesAfter(shuffleIdBefore);
    return new Sample(answer.toString(), figures, growth);
  }

  private JavaRDD<Long> write(LongRows workload, Trial trial) {
    JavaRDD<Long> shuffled = workload.shuffled(spark);
    // Runs every map, and only one reducer.
    shuffled.take(1);
    if (trial.action() == Trial.Action.READ_ENDED) {
      Executors.replace(context, Executors.live(context));
    }
    counters = Executors.counters(context);
    return shuffled;
  }

  private Workload prepare(String spec) {
    Workload workload = Workloads.parse(spec);
    workload.prepare(spark);
    return workload;
  }

  /** The driver picks each shuffle's writer from its live settings, so one application has both. */
  void chooseWriter(boolean noBypass) {
    SparkConf live = context.env().conf();
    String threshold = noBypass ? "0" : configuredBypass;
    if (threshold.isEmpty()) {
      live.remove(BYPASS);
    } else {
      live.set(BYPASS, threshold);
    }
  }

  /** Left to the garbage collector, files would be written back or deleted in another's turn. */
  private void removeShufflesAfter(int shuffleId) {
    int end = spark.sparkContext().newShuffleId();
    for (int id = shuffleId + 1; id < end; id++) {
      spark.sparkContext().cleaner().get().doCleanupShuffle(id, true);
    }
  }

  private static <T> double greatest(Collection<T> items, ToDoubleFunction<T> figure) {
    return items.stream().mapToDouble(figure).max().orElseThrow();
  }
}
