package io.rdmashuffle.it.features;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.it.jobs.Executors;
import io.rdmashuffle.it.jobs.Tpch;
import io.rdmashuffle.it.jobs.Workloads;
import io.rdmashuffle.testing.Tags;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import scala.Tuple2;

/**
 * What must hold on every transport, on one cluster, with data small enough for emulation. {@code
 * -Drdmashuffle.test.queries=3,5} chooses the TPC-H queries.
 */
@Tag(Tags.CLUSTER)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class WorkloadContract {
  /** Each reducer's remote blocks exceed the pool, so READs go on while it starts processes. */
  private static final Pairs LARGER_THAN_POOL = new Pairs(16, 2, 32, 16 << 10, 1);

  private record Query(int number) implements Job {
    @Override
    public String run(SparkSession spark) {
      Tpch tpch = (Tpch) Workloads.parse("tpch:scale=0.01:maps=2:reducers=4");
      return tpch.rows(spark, number).toString();
    }
  }

  private final String transport;
  private final List<Query> queries;
  private TestCluster cluster;

  WorkloadContract(String transport, List<Integer> tpchQueries) {
    this.transport = transport;
    String chosen = System.getProperty("rdmashuffle.test.queries");
    Stream<Integer> numbers =
        chosen == null ? tpchQueries.stream() : Stream.of(chosen.split(",")).map(Integer::valueOf);
    this.queries = numbers.map(Query::new).toList();
  }

  @BeforeAll
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void startCluster() {
    List<Job> jobs = new ArrayList<>(queries);
    jobs.addAll(List.of(Adaptive.values()));
    Stock.prepare(jobs, Rewrites.BEFORE, Rewrites.AFTER, LARGER_THAN_POOL);
    cluster =
        Checks.cluster(transport)
            .set("spark.shuffle.rdma.bufferPoolBytes", "1m")
            // A real fork copies the address space, which is what can upset registered memory.
            .executorEnvironment("JAVA_TOOL_OPTIONS", "-Djdk.lang.Process.launchMechanism=FORK")
            .start();
  }

  @AfterAll
  void stopCluster() {
    if (cluster != null) {
      cluster.close();
    }
  }

  @ParameterizedTest
  @EnumSource
  void adaptiveExecution(Adaptive form) {
    Supplier<String> lastStage = form.lastStage(cluster.session());

    Checks.assertDirect(Checks.likeStock(cluster.context(), form, lastStage), transport);
  }

  @ParameterizedTest
  @EnumSource
  void shuffleThatIsDeletedAndWrittenAgain(Rewrites how) {
    how.assertNewBytesAreRead(cluster.context(), transport);
  }

  @Test
  void subprocessesDuringReads() {
    JavaPairRDD<Long, byte[]> piped =
        LARGER_THAN_POOL.shuffled(cluster.context()).mapToPair(WorkloadContract::someThroughCat);

    Checks.assertDirect(
        Checks.likeStock(cluster.context(), LARGER_THAN_POOL, () -> Pairs.answer(piped)),
        transport);
  }

  @Test
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void tpch() {
    List<Map<String, Long>> grown =
        queries.stream().map(query -> Checks.likeStock(cluster, query)).toList();

    Checks.assertDirect(Executors.sum(grown), transport);
  }

  private static Tuple2<Long, byte[]> someThroughCat(Tuple2<Long, byte[]> row) throws IOException {
    if (row._1() % 31 > 0) {
      return row;
    }
    Process cat = new ProcessBuilder("cat").start();
    try (InputStream echoed = cat.getInputStream()) {
      try (OutputStream input = cat.getOutputStream()) {
        input.write(row._2());
      }
      return new Tuple2<>(row._1(), echoed.readAllBytes());
    }
  }
}
