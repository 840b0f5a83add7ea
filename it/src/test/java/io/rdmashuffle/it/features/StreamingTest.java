package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.it.harness.TestCluster;
import io.rdmashuffle.testing.Tags;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag(Tags.CLUSTER)
@Tag(Tags.FULL)
class StreamingTest {
  private static final int BATCHES = 500;
  private static final int ROWS_PER_BATCH = 40;
  private static final long MAX_REGIONS = 64;
  private static final long DIRECTORY_BYTES = 2 << 20;
  private static final String ENOUGH = "The test has seen enough batches";

  /** Without Hadoop's native library, its own starts a process for each file of a checkpoint. */
  public static final class QuickFiles extends RawLocalFileSystem {
    @Override
    public void setPermission(org.apache.hadoop.fs.Path file, FsPermission permission) {}
  }

  /** The streaming query's state after so many batches, from a batch query. */
  private record Totals(int batches) implements Job {
    @Override
    public String run(SparkSession spark) {
      return text(totals(spark.range((long) batches * ROWS_PER_BATCH).toDF("value")));
    }
  }

  @Test
  @Timeout(value = 20, unit = TimeUnit.MINUTES)
  void runs500BatchesWithinBoundsAndResumesWithoutThePlugin(@TempDir Path checkpoint) {
    Totals atTheStop = new Totals(BATCHES);
    Totals afterResuming = new Totals(BATCHES + 3);
    Stock.prepare(atTheStop, afterResuming);
    try (TestCluster cluster =
        Checks.tcp()
            // No garbage collection, however timely, then removes a shuffle for us.
            .set("spark.cleaner.referenceTracking", "false")
            .set("spark.shuffle.rdma.maxRegions", Long.toString(MAX_REGIONS))
            .set("spark.shuffle.rdma.directoryBytes", Long.toString(DIRECTORY_BYTES))
            .start()) {
      Checks.assertDirect(
          Checks.likeStock(
              cluster.context(),
              atTheStop,
              () -> stream(cluster.session(), checkpoint, 0, BATCHES)),
          "tcp");

      Checks.awaitEmptyPools(cluster.context());
      for (Map<String, Long> executor : cluster.countersByExecutor().values()) {
        assertThat(executor.get("evictions")).isPositive();
        assertThat(executor.get("regions")).isLessThanOrEqualTo(MAX_REGIONS);
        assertThat(executor.get("directory.bytes")).isLessThanOrEqualTo(DIRECTORY_BYTES);
        assertThat(executor).containsEntry("connects", 1L);
      }
    }
    try (SparkSession stock = Stock.local().getOrCreate()) {
      assertThat(stream(stock, checkpoint, BATCHES, afterResuming.batches()))
          .isEqualTo(Stock.answerOf(afterResuming));
    }
  }

  /** Expects to start at batch {@code from}, commits those before {@code until}, gives the last. */
  private static String stream(SparkSession spark, Path checkpoint, long from, long until) {
    spark.conf().set("spark.sql.shuffle.partitions", "2");
    spark.conf().set("fs.file.impl", QuickFiles.class.getName());
    spark.conf().set("fs.file.impl.disable.cache", "true");
    spark
        .conf()
        .set(
            "spark.sql.streaming.checkpointFileManagerClass",
            "org.apache.spark.sql.execution.streaming.FileSystemBasedCheckpointFileManager");
    Map<Long, String> results = new ConcurrentHashMap<>();
    VoidFunction2<Dataset<Row>, Long> sink =
        (batch, id) -> {
          if (id == until) {
            throw new IllegalStateException(ENOUGH);
          }
          results.put(id, text(batch));
        };
    Dataset<Row> source =
        spark
            .readStream()
            .format("rate-micro-batch")
            .option("rowsPerBatch", ROWS_PER_BATCH)
            .option("numPartitions", 2)
            .load();
    assertThatThrownBy(
            () ->
                totals(source)
                    .writeStream()
                    .outputMode("complete")
                    .option("checkpointLocation", checkpoint.toString())
                    .foreachBatch(sink)
                    .start()
                    .awaitTermination())
        .hasRootCauseMessage(ENOUGH);
    assertThat(results).containsOnlyKeys(LongStream.range(from, until).boxed().toList());
    return results.get(until - 1);
  }

  private static Dataset<Row> totals(Dataset<Row> values) {
    return values.selectExpr("value % 16 AS key", "value").groupBy("key").sum("value");
  }

  private static String text(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(Row::toString).sorted().toList().toString();
  }
}
