package io.rdmashuffle.it.features;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;

/** A query for each way in which adaptive execution changes what a task reads. */
enum Adaptive implements Job {
  COALESCED(
      "AQEShuffleRead coalesced",
      "SELECT xxhash64(k, sum(id)) FROM even GROUP BY k",
      Map.of("fetchShuffleBlocksInBatch", "false")),
  BATCH_FETCH(
      "AQEShuffleRead coalesced",
      "SELECT xxhash64(k, sum(id)) FROM even GROUP BY k",
      Map.of("fetchShuffleBlocksInBatch", "true")),
  SKEW_SPLIT(
      "skew=true",
      "SELECT xxhash64(skewed.id, keys.k) FROM skewed JOIN keys USING (k)",
      Map.of(
          "skewJoin.skewedPartitionThresholdInBytes", "1k", "advisoryPartitionSizeInBytes", "8k")),
  LOCAL_READ(
      "AQEShuffleRead local",
      "SELECT xxhash64(even.id, keys.k) FROM even JOIN keys USING (k)",
      Map.of("autoBroadcastJoinThreshold", "10m")),
  REBALANCE(
      "AQEShuffleRead coalesced and skewed",
      "SELECT xxhash64(id, k) FROM (SELECT /*+ REBALANCE(k) */ * FROM skewed)",
      Map.of("advisoryPartitionSizeInBytes", "8k"));

  private static final String TABLES =
      """
      WITH even AS (SELECT id, id % 500 AS k FROM range(0, 8000, 1, 4)),
        skewed AS (SELECT id, IF(id % 8 > 0, 0, id % 500) AS k FROM range(0, 8000, 1, 4)),
        keys AS (SELECT id AS k FROM range(0, 500, 1, 2))
      """;

  private final String markInPlan;
  private final String query;
  private final Map<String, String> settings;

  Adaptive(String markInPlan, String query, Map<String, String> settings) {
    this.markInPlan = markInPlan;
    this.query = query;
    this.settings = settings;
  }

  @Override
  public String run(SparkSession spark) {
    return lastStage(spark).get();
  }

  /** Runs the stages before the adapted read. The rest is one task, so some blocks are remote. */
  Supplier<String> lastStage(SparkSession spark) {
    SparkSession session = spark.newSession();
    session.conf().set("spark.sql.shuffle.partitions", "16");
    session.conf().set("spark.sql.autoBroadcastJoinThreshold", "-1");
    settings.forEach((name, value) -> session.conf().set("spark.sql.adaptive." + name, value));
    QueryExecution execution = session.sql(TABLES + query).queryExecution();
    JavaRDD<Long> hashes = execution.toRdd().toJavaRDD().map(row -> row.getLong(0));
    assertThat(execution.executedPlan().toString()).contains(markInPlan);
    return () ->
        Pairs.sum(hashes.coalesce(1).mapPartitions(rows -> Pairs.digest(rows, hash -> hash)));
  }
}
