package io.rdmashuffle.it.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * The job behind {@code it/demo}. {@code record FILE} writes stock Spark's answers, and {@code
 * check FILE TRANSPORT} holds a cluster with the plugin to them.
 */
public final class Demo {
  private static final int EXECUTORS = 2;
  private static final List<Job> JOBS =
      List.of(
          new Job(
              "TPC-H query 3, a three-table join", "tpch:scale=0.01:queries=3:maps=4:reducers=8"),
          new Job("sort of 100,000 records of 100 bytes", "sort:records=100000:maps=8:reducers=8"));

  private record Job(String title, String workload) {
    Answer run(SparkSession spark) {
      return Workloads.parse(workload).run(spark);
    }
  }

  private Demo() {}

  public static void main(String[] args) throws IOException, TimeoutException {
    Path answers = Path.of(args[1]);
    List<String> faults = List.of();
    SparkSession spark = SparkSession.builder().appName("RDMA shuffle demo").getOrCreate();
    try {
      if (args[0].equals("record")) {
        Files.write(answers, JOBS.stream().map(job -> job.run(spark).toString()).toList());
      } else {
        faults = check(spark, Files.readAllLines(answers), args[2]);
        faults.forEach(fault -> System.out.println("FAILED: " + fault));
        if (faults.isEmpty()) {
          System.out.println("Both answers equal stock Spark's, and every remote byte was direct.");
        }
      }
    } finally {
      spark.stop();
    }
    System.exit(faults.isEmpty() ? 0 : 1);
  }

  private static List<String> check(SparkSession spark, List<String> expected, String transport)
      throws TimeoutException {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    StageTotals totals = StageTotals.attachTo(spark.sparkContext());
    System.out.printf("Spark %s is up; waiting for %d executors%n", spark.version(), EXECUTORS);
    Executors.await(context, EXECUTORS);
    OptionalLong packetsBefore = RdmaPorts.rxePackets();

    List<String> faults = new ArrayList<>();
    for (int i = 0; i < JOBS.size(); i++) {
      Job job = JOBS.get(i);
      System.out.println("Running the " + job.title());
      Answer answer = job.run(spark);
      System.out.printf("  rows/hash %s; stock Spark: %s%n", answer, expected.get(i));
      if (!answer.equals(Answer.parse(expected.get(i)))) {
        faults.add("the " + job.title() + " has another answer than on stock Spark");
      }
    }

    Map<String, Long> counters = Executors.counters(context);
    long remoteBytes = totals.take().remoteBytes();
    System.out.printf("%n%-10s %14s %8s%n", "Path", "Bytes", "Blocks");
    for (String path : List.of("direct", "staged", "fallback", "local")) {
      System.out.printf(
          "%-10s %,14d %,8d%n",
          path,
          counters.getOrDefault("bytes." + path, 0L),
          counters.getOrDefault("blocks." + path, 0L));
    }
    System.out.printf("%nRemote bytes in Spark's own metrics: %,d%n", remoteBytes);
    System.out.printf("READs on %s: %,d%n", transport, counters.getOrDefault("reads", 0L));
    if (transport.equals("verbs") && packetsBefore.isPresent()) {
      long packets = RdmaPorts.rxePackets().orElseThrow() - packetsBefore.getAsLong();
      System.out.printf("Packets that the kernel's rxe driver received: %,d%n", packets);
      if (packets == 0) {
        faults.add("the kernel saw no RDMA packet");
      }
    }
    faults.addAll(pathFaults(counters, remoteBytes, transport));
    return faults;
  }

  static List<String> pathFaults(Map<String, Long> counters, long remoteBytes, String transport) {
    List<String> faults = new ArrayList<>();
    long direct = counters.getOrDefault("bytes.direct", 0L);
    long others =
        counters.getOrDefault("bytes.staged", 0L) + counters.getOrDefault("bytes.fallback", 0L);
    if (direct == 0 || direct < remoteBytes || others > 0) {
      faults.add("not every remote byte was direct; the executors' logs give the reason");
    }
    if (counters.getOrDefault("bytes." + transport, 0L) < direct) {
      faults.add("not every direct byte came by " + transport);
    }
    return faults;
  }
}
