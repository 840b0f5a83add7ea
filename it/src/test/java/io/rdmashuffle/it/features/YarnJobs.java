package io.rdmashuffle.it.features;

import io.rdmashuffle.it.jobs.Executors;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.ref.Reference;
import java.net.Proxy;
import java.net.URI;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;

/** Drivers for spark-submit. Like {@link SubmittedJob}, each reports to its first argument. */
final class YarnJobs {
  private YarnJobs() {}

  private static JavaSparkContext start() {
    JavaSparkContext context = new JavaSparkContext(new SparkConf());
    Executors.await(context, 2);
    return context;
  }

  private static void report(JavaSparkContext context, Pairs job, String file) throws IOException {
    String answer = Pairs.answer(job.shuffled(context));
    SubmittedJob.write(Path.of(file), answer, Executors.counters(context));
  }

  /** Also saves the tab as tab.html beside the report, through the proxy in its second argument. */
  public static final class WithTab {
    public static void main(String[] arguments) throws Exception {
      try (JavaSparkContext context = start()) {
        report(context, Pairs.SMALL, arguments[0]);
        URI tab = URI.create(arguments[1] + context.sc().applicationId() + "/rdma/");
        String page;
        do {
          Thread.sleep(500);
          try (InputStream in = tab.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            page = new String(in.readAllBytes(), StandardCharsets.UTF_8);
          }
        } while (!page.contains("<td>tcp</td>"));
        Files.writeString(Path.of(arguments[0]).resolveSibling("tab.html"), page);
      }
    }
  }

  /** Reads a shuffle, ends one of its two owners, and reports on reading it again. */
  public static final class AfterAnOwnerHasEnded {
    public static void main(String[] arguments) throws Exception {
      try (JavaSparkContext context = start()) {
        JavaPairRDD<Long, byte[]> shuffled = Pairs.SMALL.shuffled(context);
        Pairs.answer(shuffled);
        String owner = Executors.live(context).iterator().next();
        long pid = Executors.onEach(context, () -> ProcessHandle.current().pid()).get(owner);
        context.sc().killExecutor(owner);
        while (Executors.live(context).contains(owner) || ProcessHandle.of(pid).isPresent()) {
          Thread.sleep(100);
        }
        Map<String, Long> before = Executors.counters(context);
        String answer = Pairs.answer(shuffled);
        SubmittedJob.write(
            Path.of(arguments[0]), answer, Executors.growth(before, Executors.counters(context)));
      }
    }
  }

  /** Shuffles more than its containers hold. Then a task maps as much, for which YARN kills it. */
  public static final class BeyondItsContainers {
    static final Pairs JOB = new Pairs(8, 8, 4096, 64 << 10, 1);

    public static void main(String[] arguments) throws IOException {
      try (JavaSparkContext context = start()) {
        report(context, JOB, arguments[0]);
        context.parallelize(List.of(1 << 30), 1).foreach(BeyondItsContainers::holdMapped);
      }
    }

    private static void holdMapped(int bytes) throws IOException, InterruptedException {
      try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
        file.setLength(bytes);
        MappedByteBuffer pages = file.getChannel().map(MapMode.READ_ONLY, 0, bytes).load();
        Thread.sleep(TimeUnit.MINUTES.toMillis(1));
        Reference.reachabilityFence(pages);
      }
    }
  }

  /** Runs its maps under a small overhead, and reports the size of their executor's pool too. */
  public static final class WithAResourceProfile {
    public static void main(String[] arguments) throws IOException {
      try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
        ResourceProfile small =
            new ResourceProfileBuilder()
                .require(new ExecutorResourceRequests().cores(1).memoryOverhead("400m"))
                .build();
        JavaPairRDD<Long, byte[]> input = Pairs.SMALL.input(context);
        input.rdd().withResources(small);
        String answer = Pairs.answer(Pairs.SMALL.shuffle(input));
        Map<String, Long> counters = countersOf(context.parallelize(List.of(0), 1));
        Map<String, Long> inProfile =
            countersOf(context.parallelize(List.of(0), 1).withResources(small));
        counters.put("profile.pool.bytes", inProfile.get("pool.bytes"));
        SubmittedJob.write(Path.of(arguments[0]), answer, counters);
      }
    }

    private static Map<String, Long> countersOf(JavaRDD<Integer> oneTask) {
      return oneTask.map(unused -> Executors.localCounters()).first();
    }
  }

  /** Writes more on each executor than the default pin budget of a small container. */
  public static final class BeyondTheDefaultBudget {
    static final int MEBIBYTES = 160;
    static final Pairs JOB = new Pairs(2, 2, MEBIBYTES * 8, 64 << 10, 1);

    public static void main(String[] arguments) throws IOException {
      try (JavaSparkContext context = start()) {
        // Held until the counters are read, or a garbage collection could remove the shuffle.
        JavaPairRDD<Long, byte[]> shuffled = JOB.shuffled(context);
        SubmittedJob.write(
            Path.of(arguments[0]), Pairs.answer(shuffled), Executors.counters(context));
        Reference.reachabilityFence(shuffled);
      }
    }
  }

  /** Writes five times the default pin budgets of two small containers. */
  public static final class FiveTimesTheBudget {
    static final Pairs JOB = new Pairs(16, 8, 1024, 64 << 10, 1);

    public static void main(String[] arguments) throws IOException {
      try (JavaSparkContext context = start()) {
        report(context, JOB, arguments[0]);
      }
    }
  }
}
