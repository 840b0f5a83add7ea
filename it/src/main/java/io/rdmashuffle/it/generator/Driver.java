package io.rdmashuffle.it.generator;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.rdmashuffle.it.bench.Child;
import io.rdmashuffle.it.jobs.Answer;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.StageTotals;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** The Spark driver of one side. It reads seeds, and answers each with an {@link Outcome}. */
final class Driver {
  private final boolean hasPlugin;
  private final File disk = new File(System.getenv("SPARK_LOCAL_DIRS"));
  private final Peak diskBytes = new Peak(1, () -> disk.getTotalSpace() - disk.getFreeSpace());
  private @Nullable SparkSession session;
  private @Nullable Surroundings surroundings;
  private long sessionsContext;
  private int firstLiveShuffle;

  private Driver(boolean hasPlugin) {
    this.hasPlugin = hasPlugin;
  }

  /** The argument says whether this side has the plugin. */
  public static void main(String[] arguments) throws IOException {
    Driver driver = new Driver(Boolean.parseBoolean(arguments[0]));
    BufferedReader seeds = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String seed = seeds.readLine(); seed != null; seed = seeds.readLine()) {
      System.err.println("== seed " + seed);
      Outcome outcome = driver.attempt(Job.of(Long.parseLong(seed)));
      Child.reply(new ObjectMapper().writeValueAsString(outcome));
    }
    System.exit(0);
  }

  private Outcome attempt(Job job) {
    try {
      SparkSession spark = sessionFor(job);
      Outcome outcome = run(job, spark);
      job.sqlSettings().keySet().forEach(spark.conf()::unset);
      removeShuffles(spark);
      return outcome;
    } catch (Exception | OutOfMemoryError e) {
      e.printStackTrace(System.err);
      return Outcome.failure(StringUtils.abbreviate(e.toString().replaceAll("\\s+", " "), 600));
    }
  }

  private SparkSession sessionFor(Job job) throws IOException {
    long wanted = job.site().contextOf(job.seed());
    if (session == null || sessionsContext != wanted) {
      if (session != null) {
        session.stop();
      }
      session = start(job);
      sessionsContext = wanted;
      firstLiveShuffle = 0;
    }
    return session;
  }

  private Outcome run(Job job, SparkSession spark) throws TimeoutException {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    job.sqlSettings().forEach((key, value) -> spark.conf().set(key, value));
    Executors.onEach(context, Meter::start);
    Map<String, Map<String, Long>> before = Executors.onEach(context, Executors::localCounters);
    StageTotals stages = StageTotals.attachTo(context.sc());
    diskBytes.take();
    long diskBefore = disk.getTotalSpace() - disk.getFreeSpace();

    Supplier<Answer> run = () -> job.operators().run(spark, job.tasks());
    Answer answer = surroundings == null ? run.get() : surroundings.during(job, context, run);

    Map<Cost, Long> costs = new EnumMap<>(Cost.class);
    costs.put(Cost.PEAK_DISK_BYTES, diskBytes.take() - diskBefore);
    for (Map<Cost, Long> each : Executors.onEach(context, Meter::stop).values()) {
      each.forEach((cost, amount) -> costs.merge(cost, amount, Math::max));
    }
    StageTotals.Reading totals = stages.take();
    context.sc().removeSparkListener(stages);
    costs.put(Cost.SPILLED_BYTES, totals.spilledBytes());
    // The meter can miss a short task.
    costs.merge(Cost.PEAK_EXECUTION_BYTES, totals.peakTaskBytes(), Math::max);
    Map<String, Long> counters = Executors.counters(context);
    counters.put(Outcome.REMOTE_BYTES, totals.remoteBytes());
    before.keySet().retainAll(Executors.live(context));
    counters.put(
        Outcome.SERVICE_BYTES,
        Executors.growth(Executors.sum(before.values()), counters)
            .getOrDefault("bytes.service", 0L));
    counters.merge(
        "unexpectedErrors", surroundings == null ? 0 : surroundings.unexpectedErrors(), Long::sum);
    if (job.services() == Job.Services.OWNER_ENDS) {
      // The two sides lose other tasks, and a new executor starts threads of its own.
      costs.clear();
    }
    return new Outcome(true, answer.toString(), costs, counters);
  }

  private void removeShuffles(SparkSession spark) {
    for (int end = spark.sparkContext().newShuffleId(); firstLiveShuffle < end; ) {
      spark.sparkContext().env().blockManager().master().removeShuffle(firstLiveShuffle++, true);
    }
  }

  private SparkSession start(Job job) throws IOException {
    Site site = job.site();
    SparkConf conf =
        new SparkConf(false)
            .setAppName("generated")
            .setMaster(
                site.isCluster()
                    ? "local-cluster[%d,%d,%d]"
                        .formatted(Site.EXECUTORS, site.cores(), site.heapMiB())
                    : "local[%d]".formatted(site.cores()))
            .set("spark.executor.memory", site.heapMiB() + "m")
            .set("spark.executor.extraJavaOptions", site.executorOptions())
            .set("spark.executor.extraClassPath", System.getProperty("generator.classPath"))
            .set("spark.ui.enabled", "false")
            .set("spark.locality.wait", "0")
            .set("spark.shuffle.reduceLocality.enabled", "false")
            .set("spark.shuffle.readHostLocalDisk", "false")
            // With it, Spark 4 asks the driver for classes, and that can hang under encryption.
            .set("spark.sql.artifact.isolation.enabled", "false")
            // A second try would hide a failure, and the cleaner would free the disk at random.
            .set("spark.task.maxFailures", "1")
            .set("spark.stage.maxConsecutiveAttempts", "1")
            .set("spark.cleaner.referenceTracking", "false");
    job.settings().forEach(conf::set);
    if (hasPlugin) {
      boolean asPlugin = site.entry() == Site.Entry.CLUSTER_PLUGIN;
      conf.set(
              asPlugin ? "spark.plugins" : "spark.shuffle.manager",
              asPlugin ? Executors.RDMA_PLUGIN : Executors.RDMA_MANAGER)
          .set("spark.shuffle.rdma.transports", "tcp")
          .set("spark.shuffle.rdma.service.socket", "")
          .set("spark.shuffle.rdma.tcp.bindAddress", "127.0.0.1")
          .set("spark.shuffle.rdma.fallback.enabled", String.valueOf(job.needsFallback()));
    }
    if (job.services() != Job.Services.NONE) {
      surroundings =
          new Surroundings(
              hasPlugin
                  ? Path.of(System.getProperty("generator.classPath").replaceFirst(".*:", ""))
                  : null);
      surroundings.applyTo(conf, job);
    }
    JavaSparkContext context = new JavaSparkContext(conf);
    Executors.await(context, site.isCluster() ? Site.EXECUTORS : 1);
    return SparkSession.builder().getOrCreate();
  }
}
